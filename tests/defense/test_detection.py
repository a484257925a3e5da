import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.defense.catalog import CATALOGUE, rules
from engine.defense.detect.detector import Detector
from engine.defense.detect.match import as_bytes
from engine.defense.detect.randomness import looks_random, masked
from engine.defense.files.records import joined
from engine.defense.redaction import redacted, without_private
from tests.conftest import CACHE
from tests.defense.shapes import SETTINGS, SHAPES, fill, github_token, planted, survives

HINDSIGHTS_NAMES = """
anthropic_key openai_project_key openai_admin_key openai_key google_api_key google_oauth_token xai_key groq_key
hindsight_key huggingface_token replicate_token perplexity_key databricks_token aws_access_key aws_session_token
aws_secret_key digitalocean_token github_fg_pat github_token github_app_token github_user_token github_refresh
github_oauth gitlab_pat npm_token pypi_token stripe_secret stripe_restricted square_token braintree_token
shopify_token slack_token slack_webhook twilio_api_key twilio_account_sid sendgrid_key mailgun_key discord_bot
telegram_bot db_url_postgres db_url_mysql db_url_mongodb private_key_pem jwt credit_card ssn_us
"""
DETECTOR = Detector(CACHE / "hindsight-tui")


def screened(text):
    return redacted([as_bytes(text)], DETECTOR.find(as_bytes(text)))[0]


def cases(kind):
    for name, shape in SHAPES[kind].items():
        for seed, setting in enumerate(SETTINGS):
            yield name, *planted(setting.format(shape), seed)


def test_every_kind_that_hindsight_names_has_a_rule():
    assert len(names := set(HINDSIGHTS_NAMES.split())) == 46
    assert names <= rules().keys()


@pytest.mark.parametrize("name", sorted(rules().keys() - {CATALOGUE}))
def test_a_rule_finds_its_examples_under_its_own_name(name):
    assert rules()[name].examples
    for example in rules()[name].examples:
        for setting in SETTINGS:
            text, secret = planted(setting.format(example))
            assert f"[REDACTED:{name}]" in screened(text)
            assert not survives(secret, screened(text))


def test_secrets_are_found_as_they_appear_in_conversations():
    every = list(cases("secret"))
    missed = [name for name, text, secret in every if survives(secret, screened(text))]
    assert len(missed) <= len(every) / 100, missed


def test_look_alikes_are_left_alone():
    assert not [name for name, text, _ in cases("harmless") if screened(text) != text]


def test_the_vendor_catalogue_finds_a_format_of_which_we_have_no_rule_even_amid_japanese():
    text = as_bytes(fill("これをpat{alnum:14}.{hex:64}に"))
    assert not Detector(None).find(text)
    assert [match.rule.partition("_")[0] for match in DETECTOR.find(text)] == ["airtable"]


def test_a_private_key_goes_whole_and_its_neighbours_stay():
    key = fill(
        "-----BEGIN RSA PRIVATE\u0020KEY-----\n{base64:64}\n{base64:64}\n{base64:9}=\n-----END RSA PRIVATE KEY-----"
    )
    assert screened(f"before\n{key}\nafter") == "before\n[REDACTED:private_key_pem]\nafter"


def test_a_wrong_check_digit_is_no_card_and_no_my_number():
    for text in (fill("card {card}"), fill("マイナンバーは{mynumber}")):
        wrong = text[:-1] + str((int(text[-1]) + 1) % 10)
        assert screened(text) != text
        assert screened(wrong) == wrong


def test_my_number_is_found_grouped_and_in_full_width():
    digits = fill("{mynumber}")
    assert screened(f"{digits[:4]} {digits[4:8]} {digits[8:]}") == "[REDACTED:my_number_jp]"
    assert screened("番号は" + "".join(chr(ord(digit) + 0xFEE0) for digit in digits)) == "番号は[REDACTED:my_number_jp]"


@pytest.mark.parametrize("name", ["admin_api_key", "azure_ad_token", "ChainMapProxy", "V1SecretProjection"])
def test_an_identifier_is_not_random(name):
    assert not looks_random(name.encode())


@given(st.text(), st.text())
def test_a_token_is_found_between_any_text(before, after):
    token = github_token()
    assert not survives(token[4:], screened(f"{before} {token} {after}"))


@given(st.lists(st.sampled_from([b"password", b"=", b'"', b"\\", b"\n", b"|", b"\xe3\x81", b"://a:"]) | st.binary()))
def test_any_bytes_can_be_searched(pieces):
    text = b"".join(pieces)
    assert all(0 <= match.start < match.end <= len(text) for match in DETECTOR.find(text))


@given(st.text(min_size=1))
def test_a_preview_shows_under_a_third(value):
    assert len(masked(as_bytes(value)).replace("•", "")) <= len(as_bytes(value)) / 3


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("a <private>b</private> c", "a  c"),
        ("a <PRIVATE>b <private>c</private> d</Private> e", "a  e"),
        ("a <private>never closed", "a "),
    ],
)
def test_private_text_is_cut_out(text, kept):
    assert without_private(text) == kept


def test_a_secret_found_alone_is_found_in_a_batch():
    """A scan passes over a whole batch in which it finds nothing."""
    found = [(name, text) for name, text, _ in cases("secret") if DETECTOR.find(as_bytes(text))]
    neighbours = "the public commit id and its cache", "sha256: digest of the file"
    assert not [
        name for name, text in found if not any(map(DETECTOR.find, joined([neighbours[0], text, neighbours[1]])))
    ]
