import RigPOSIX

/// Where a new project takes TapRig from.
enum SDKSource {
  case git(url: String, branch: String)
  case checkout(String)
  case wheel(String)

  /// Nil when nothing is given and this program is not inside a checkout.
  init?(_ text: String?, branch: String?) throws(CommandError) {
    for value in [text, branch].compactMap(\.self) where value.isEmpty || value.contains(where: Self.needsEscaping) {
      throw .usage("--taprig and --branch cannot be empty, or hold a quote, a backslash or a line break")
    }
    if let text, text.prefix(while: { $0 != "/" }).contains(":") {
      guard !(text + (branch ?? "")).contains(" ") else { throw .usage("a git URL or a branch cannot hold a space") }
      self = .git(url: text.hasPrefix("git+") ? String(text.dropFirst(4)) : text, branch: branch ?? "main")
      return
    }
    guard branch == nil else { throw .usage("--branch needs a git URL in --taprig") }
    guard let text else {
      var folder = Files.directory(of: CurrentProcess.path)
      while folder != "/", !Self.isCheckout(folder) { folder = Files.directory(of: folder) }
      guard Self.isCheckout(folder), !folder.contains(where: Self.needsEscaping) else { return nil }
      self = .checkout(folder)
      return
    }
    let path = Files.absolute(text)
    if path.hasSuffix(".whl"), Files.exists(path) {
      self = .wheel(path)
    } else if Self.isCheckout(path) {
      self = .checkout(path)
    } else {
      throw .usage("--taprig must be a git URL, a checkout of TapRig or a wheel, and \(path) is none of them")
    }
  }

  private static func isCheckout(_ path: String) -> Bool { Files.exists("\(path)/Sources/Applets/AppletKit") }

  private static func needsEscaping(_ character: Character) -> Bool {
    character == "\"" || character == "\\" || character.isNewline
  }
}
