import re
import subprocess

from harness import ROOT


def test_the_commands_in_the_readme_run(rig):
    [block] = [
        each for each in re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL) if "taprig" in each
    ]
    result = subprocess.run(
        ["bash", "-ec", block], env=rig.environment, capture_output=True, text=True, timeout=120, check=False
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert "APPROVED" in result.stdout and "CAFE9000" in result.stdout
    assert "no rig is running" in rig.refusal("status", status=3)


def test_every_link_in_the_manual_leads_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
