import json
import subprocess


def scanned(defense):
    defense.scan()
    return defense.findings()


def purge_all(defense, transcripts=True):
    return defense.purge(defense.plan_purge(), transcripts)


def purge_value(defense, value):
    return defense.purge(defense.plan_value_purge(value), transcripts=True)


def holding(folder, value):
    """The files below a folder that hold the value in any letter case. A child reads them, to keep SQLite's locks."""
    found = subprocess.run(["grep", "-rlaiF", "-f", "-", folder], input=value, capture_output=True, text=True)
    assert found.returncode < 2, found.stderr
    return found.stdout.splitlines()


def records(conversation):
    return [json.loads(line) for line in conversation.path.read_bytes().splitlines()]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content) + "\n", encoding="utf-8")
    return path
