import RigPOSIX
import RigTransport
import RigWire
import RigZeroMQ
import Synchronization

/// One running app's connections to the arbiter and the router, served by a thread of their own.
///
/// What is submitted is sent in order, from any thread and from `deinit`. None of the app's own code runs on that thread.
package final class AppLink: Sendable {
  /// Which rig, phone and app this is.
  package struct Place: Sendable {
    package let directory: String?
    package let device: String
    package let app: String?
    package let takesForeground: Bool

    package init(directory: String?, device: String, app: String?, takesForeground: Bool = true) {
      (self.directory, self.device, self.app, self.takesForeground) = (directory, device, app, takesForeground)
    }

    /// `taprig exec` has already brought the app forward, and the user may have left it since.
    static var fromEnvironment: Place {
      Place(
        directory: nil, device: CurrentProcess.variable("TAPRIG_DEVICE") ?? "phone",
        app: CurrentProcess.variable("TAPRIG_APP"),
        takesForeground: CurrentProcess.variable("TAPRIG_LAUNCHED") == nil)
    }
  }

  typealias Operation = @Sendable (inout AppLinkMachine) -> Void

  private struct Mailbox {
    var operations: [Operation] = []
    var loop: PollLoop?
    /// Why nothing more can be sent.
    var end: String?
  }

  /// Set by a test, for the tasks that it starts.
  @TaskLocal package static var bound: AppLink?
  private static let process = AppLink(.fromEnvironment)
  package static var current: AppLink { bound ?? process }

  package let place: Place
  private let mailbox = Mutex(Mailbox())
  private let lastHandle = Atomic<UInt64>(0)
  private let attachments = Mutex<[ObjectIdentifier: any Sendable]>([:])

  package init(_ place: Place) {
    self.place = place
    do { try SystemThread.detach { self.serve() } } catch { close(error.description) }
  }

  package func makeHandle() -> Handle { Handle(rawValue: lastHandle.add(1, ordering: .relaxed).newValue) }

  /// The one value of a type that belongs to this app, such as its scene.
  package func attachment<Value: Sendable>(_ make: () -> Value) -> Value {
    if let value = attachments.withLock({ $0[ObjectIdentifier(Value.self)] }) as? Value { return value }
    let made = make()
    return attachments.withLock { values in
      if let value = values[ObjectIdentifier(Value.self)] as? Value { return value }
      values[ObjectIdentifier(Value.self)] = made
      return made
    }
  }

  /// Ends the connections, as the app's death would.
  package func close(_ reason: String = "the app has been terminated") {
    mailbox.withLock { mailbox in
      mailbox.end = mailbox.end ?? reason
      mailbox.loop?.wake()
    }
  }

  func submit(_ operation: @escaping Operation) {
    let end: String? = mailbox.withLock { mailbox in
      guard mailbox.end == nil else { return mailbox.end }
      mailbox.operations.append(operation)
      if mailbox.operations.count == 1 { mailbox.loop?.wake() }
      return nil
    }
    guard let end else { return }
    var ended = AppLinkMachine(endedBy: end)
    operation(&ended)
  }

  private func serve() {
    var machine = AppLinkMachine(endedBy: "")
    do {
      let directory = try place.directory.map(RigDirectory.init(path:)) ?? .current()
      machine = AppLinkMachine(place, in: directory)
      let loop = try PollLoop()
      let switchboard = Switchboard(in: directory, on: loop)
      defer { switchboard.disconnect() }
      let hello = Hello(.app, name: place.app, device: place.device, token: machine.token)
      try switchboard.connect(to: .arbiter, saying: hello)
      try switchboard.connect(to: .router, saying: hello)
      mailbox.withLock { $0.loop = loop }
      while let operations = mailbox.withLock({ $0.end == nil ? exchange(&$0.operations, with: []) : nil }) {
        let now = Instant.now
        switchboard.receive(into: &machine, now: now)
        for operation in operations { operation(&machine) }
        loop.wait(until: min(machine.advance(to: now), switchboard.flush(&machine, now: now)))
      }
    } catch { close("\(error)") }

    let (operations, reason) = mailbox.withLock { mailbox in
      mailbox.loop = nil
      return (exchange(&mailbox.operations, with: []), mailbox.end ?? "")
    }
    machine.end(reason)
    for operation in operations { operation(&machine) }
  }
}
