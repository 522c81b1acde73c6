import re
import shlex
import subprocess

from drop7.store import shipped


def test_the_tutorials_commands_run(lab):
    blocks = re.findall(r"```sh\n(.*?)```", (shipped.ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
    for program, *arguments in (shlex.split(line, comments=True) for line in "".join(blocks).splitlines()):
        if program == "drop7":
            outcome = lab(*arguments)
            assert outcome.code == 0, outcome.err
        else:
            subprocess.run([program, *arguments], check=True)
    assert len(lab.result("brief")["trials"][0]["curve"]) == 4
    assert (lab.path / "brief-2.toml").is_file()


def test_the_documented_position_gets_the_champions_advice(lab):
    (command,) = re.findall("^drop7 (advise .*)", (shipped.ROOT / "docs/policies.md").read_text(), re.MULTILINE)
    assert "champion plays column" in lab(*command.split()).out
