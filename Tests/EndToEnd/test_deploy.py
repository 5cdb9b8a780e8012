import json
import re
import subprocess

from harness import BIN, ROOT


def test_logs_are_json_as_the_units_ask(rig):
    rig.environment["TAPRIG_LOG"] = "json"
    rig.up().run("present", "phone", "--card", "visa")
    rig.down()
    lines = [json.loads(line) for line in rig.log().splitlines()]
    assert any(line["source"] == "arbiter" and "presents the card visa" in line["message"] for line in lines)


def test_the_man_page_has_every_command(rig):
    page = subprocess.check_output([ROOT / "Deploy" / "manual-page", "1", BIN / "taprig"], text=True)
    commands = re.findall(r"^  (\S+)  ", rig.run("--help").stdout.partition("Examples:")[0], re.MULTILINE)
    assert {f"taprig {name}" for name in [*commands, "fault add"]} <= set(
        re.findall(r'^\.SS "(.*)"', page, re.MULTILINE)
    )


def test_the_shell_completes_commands_and_options(rig):
    def complete(*words):
        script = '. "$0"; COMP_WORDS=(taprig "$@") COMP_CWORD=$#; _taprig; echo "${COMPREPLY[@]}"'
        command = ["bash", "-c", script, ROOT / "Deploy" / "completion.bash", *words]
        return subprocess.check_output(command, env=rig.environment, text=True).split()

    assert complete("pres") == ["present"]
    assert complete("fault", "sw") == ["sweep"]
    assert complete("present", "phone", "--c") == ["--card"]
