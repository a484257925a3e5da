from engine.settings import load_settings
from tests.app.user import opened
from tests.defense.shapes import github_token
from tests.defense.steps import holding

TOKEN = github_token()
DECISION = f"We decided to deploy with {TOKEN} because CI needs it."
NAME = "Quillmoth7Harbour"


async def test_a_leak_raises_the_badge_and_is_revealed_rotated_and_purged(world):
    conversation = world.conversation("We decided to use Postgres.")
    async with opened(world.memory, world.bank, size=(150, 40)) as user:
        conversation.says(DECISION)
        await user.sees("Leaks (1)")
        await user.press("3")
        await user.sees("new GitHub token", "github.com/settings/tokens", "deploy with ghp_••••••", "not found")
        await user.no_longer_sees("Leaks (1)")
        assert TOKEN not in user.screen
        await user.press("v")
        await user.sees(TOKEN)
        await user.press("1", "3")
        await user.no_longer_sees(TOKEN)
        await user.press("r")
        await user.sees("certain, rotated")
        await user.press("x")
        await user.sees("Also overwrite it in 1 file")
        await user.press("enter")  # it opens on Cancel
        assert holding(conversation.path, TOKEN)
        await user.press("x", "tab", "enter")
        await user.sees("Rotate it", "found no copy")
        await user.press("enter")
        await user.sees("No secrets found")
        assert not holding(world.user, TOKEN[4:-4])


async def test_text_selected_in_a_fact_is_purged_and_undo_forgets_it(world):
    world.conversation(f"We decided on the name {NAME}")
    world.retain()
    async with opened(world.memory, world.bank) as user:
        await user.sees(NAME)
        user.app.workspace.undoable.append(world.bank.edit(world.facts()[0].id, f"The name is {NAME}"))
        await user.sees("The name is")
        await user.press("x", "end", *["shift+left"] * len(NAME), "enter")
        await user.sees("in memory")
        await user.press("tab", "enter")
        await user.sees("Rotate it")
        await user.press("escape")
        await user.sees("The name is [REDACTED:purged_value]")
        assert not user.app.workspace.undoable
        assert not holding(world.user, "quillmoth")


async def test_a_redacted_fact_leads_to_its_secret_and_the_agents_files_can_be_unticked(world):
    conversation = world.conversation(DECISION)
    world.retain()
    async with opened(world.memory, world.bank) as user:
        await user.sees("[REDACTED:github_token]")
        await user.press("x", "enter")
        await user.sees("GitHub token")
        await user.press("shift+tab", "space", "tab", "tab", "enter")
        await user.sees("1 copy remains")
        assert holding(conversation.path, TOKEN)


async def test_a_typed_value_is_hidden_and_a_common_one_is_confirmed_twice(world):
    conversation = world.conversation("We decided to paint it teal.")
    async with opened(world.memory, world.bank) as user:
        await user.press("3", "p", *"teal")
        assert "teal" not in user.screen
        await user.press("enter")
        await user.sees("so short or common")
        await user.press("tab", "enter")
        await user.sees("Purge it all the same?")
        assert holding(conversation.path, "teal")
        await user.press("tab", "enter")
        await user.sees("Rotate it")
        assert not holding(conversation.path, "teal")


async def test_a_rule_is_switched_off_and_applied_to_what_is_stored(world):
    world.conversation(DECISION)
    world.retain()
    async with opened(world.memory, world.bank) as user:
        await user.press("4", "j", "j", "j", "enter", "j", "j", "space")
        await user.sees("off         GitHub token", "mixed   ▾ Source", "Press a to apply")
        assert TOKEN not in world.texts()
        await user.press("a")
        await user.sees("1 turn restored")
        await user.press("tab", "enter")
        await user.until(lambda: TOKEN in world.texts())
        await user.press("G", "space")
        await user.until(lambda: load_settings(world.home).guard_prompts)


async def test_a_pattern_is_previewed_as_it_is_typed_and_a_bad_one_is_explained(world, defense):
    async with opened(world.memory, world.bank) as user:
        await user.press("4", "n", *"id", "tab", *"(7+")
        await user.sees("missing )")
        await user.press(")", "tab", *"[/77")
        await user.sees("[/[REDACTED:pattern]")
        await user.press("ctrl+s")
        await user.sees("Press a to apply")
        assert defense.rules.preview("77").text == "[REDACTED:id]"
