import TapRigCommandQueue

// Lists a security key's OATH codes and prints its PIV authentication certificate: over NFC, or over PC/SC on a phone
// that has none.

struct Problem: LocalizedError {
  let errorDescription: String?

  init(_ description: String) { errorDescription = description }
}

struct Options {
  var reader: String?
  var time = UInt64(Date.now.timeIntervalSince1970)

  init?(_ arguments: ArraySlice<String>) {
    var rest = arguments
    while let name = rest.popFirst() {
      guard let value = rest.popFirst() else { return nil }
      switch (name, UInt64(value)) {
      case ("--reader", _): reader = value
      case ("--time", let seconds?): time = seconds
      default: return nil
      }
    }
  }
}

func show(_ connection: some CardConnection, at time: UInt64) async throws {
  let queue = CommandQueue(over: connection)
  for line in try await OATH(queue: queue).codes(at: time) { print(line) }
  print(try await PIV(queue: queue).certificate() ?? "No PIV certificate in slot 9A.")
}

func fail(_ message: String, status: Int32) -> Never {
  FileHandle.standardError.write(Data("\(message)\n".utf8))
  exit(status)
}

guard let options = Options(CommandLine.arguments.dropFirst()) else {
  fail("usage: taprig-key-reader [--reader PCSC_READER] [--time UNIX_SECONDS]", status: 2)
}
do {
  if options.reader == nil, NFCReaderSession.readingAvailable {
    let tag = try await TagConnection(waitingWith: "Hold your key to the phone.")
    do { try await show(tag, at: options.time) } catch {
      await tag.close(errorMessage: "The key could not be read.")
      throw error
    }
    await tag.close()
  } else {
    let wire = try await WiredConnection(reader: options.reader)
    try await show(wire, at: options.time)
    await wire.close()
  }
} catch { fail("taprig-key-reader: \(error.localizedDescription)", status: 1) }
