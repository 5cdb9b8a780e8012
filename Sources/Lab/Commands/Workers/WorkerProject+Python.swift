import FoundationEssentials

extension WorkerProject {
  func pythonFiles(source: SDKSource?) -> [String: String] {
    [
      "worker.py": worker, "test_worker.py": tests, "requirements.txt": "\(Self.requirement(source))\npytest",
      "rig.yaml": config(command: "[python3, worker.py]"), ".gitignore": ".venv/\n.pytest_cache/\n__pycache__/",
    ]
  }

  private static func requirement(_ source: SDKSource?) -> String {
    switch source {
    case .git(let url, let branch):
      // pip does not read git's short form, user@host:path, and an older one takes no name before `git+file:`.
      let parts = url.split(separator: ":", maxSplits: 1)
      let isShort = parts.count == 2 && !parts[1].hasPrefix("//")
      return "git+\(isShort ? "ssh://\(parts[0])/\(parts[1])" : url)@\(branch)"
    case .checkout(let path), .wheel(let path): return "taprig @ \(URL(filePath: path).absoluteString)"
    // A bare name would fetch whatever an index has under it.
    case nil: return "# Add TapRig's git URL or wheel here, as pip reads it, unless it is already installed."
    }
  }

  private var worker: String {
    """
    from taprig import Applet, Command, Context, Settings, Status, StatusError, run_worker


    class \(typePrefix)Applet(Applet):
        \"""`80 01` adds the setting `step` to a stored counter, and answers with its four bytes.\"""

        type_name = "\(name)"

        def __init__(self, settings: Settings) -> None:
            self.step = settings.get("step", 1).integer(1, 1000)

        def process(self, command: Command, context: Context) -> bytes:
            if command.cla != 0x80:
                raise StatusError(Status.CLASS_NOT_SUPPORTED)
            if command.ins != 0x01:
                raise StatusError(Status.INSTRUCTION_NOT_SUPPORTED)
            count = (int.from_bytes(context.storage.get("count", b"")) + self.step) % 2**32
            context.storage["count"] = count.to_bytes(4)
            return count.to_bytes(4)


    if __name__ == "__main__":
        run_worker(\(typePrefix)Applet)
    """
  }

  private var tests: String {
    """
    import pytest
    from taprig import Harness, Rig, Status

    from worker import \(typePrefix)Applet


    def test_the_count_outlives_a_tap() -> None:
        card = Harness(\(typePrefix)Applet, {"step": 5})
        card.select()
        assert card.send("80 01 00 00 04").hex() == "000000059000"
        card.reset()
        card.select()
        assert card.send("80 01 00 00 04").hex() == "0000000A9000"


    def test_an_unknown_instruction_is_refused() -> None:
        assert Harness(\(typePrefix)Applet).send("80 FF 00 00").status == Status.INSTRUCTION_NOT_SUPPORTED


    @pytest.mark.taprig(config="rig.yaml")
    def test_a_reader_reaches_it_through_a_rig(taprig_rig: Rig) -> None:
        with taprig_rig.tap("card") as tap:
            assert tap.select("\(aid)").status == Status.SUCCESS
            assert tap.send("80 01 00 00 04").hex() == "000000019000"
    """
  }
}
