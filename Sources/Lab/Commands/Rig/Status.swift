import FoundationEssentials
import RigBuiltinApplets
import RigClient
import RigConfig
import RigPOSIX
import RigSettings
import RigTransport
import RigWire

extension Command {
  static let status = Command(
    "status", usage: "[--json]", summary: "Show the rig's processes, antennas, devices and phones.", options: [.json],
    examples: ["taprig status", "taprig status --json"]
  ) { arguments in
    let status = try RigStatus(of: .current())
    if arguments.wantsJSON { try Console.printJSON(status) } else { Console.print(status.text) }
    return .success
  }
}

/// What `taprig status` reports. A process that does not answer leaves its part empty.
private struct RigStatus: Encodable {
  struct Process: Encodable {
    let role: String
    let name: String
    let pid: Int32
    let restarts: Int
  }

  struct DeviceGroup: Encodable {
    let name: String
    let kind: DeviceEntry.Kind
    let count: Int
    let applets: [String]
    let wallet: [String]?

    init(_ entry: DeviceEntry) {
      (name, kind, count) = (entry.name, entry.kind, entry.count ?? 1)
      applets = entry.kind == .card ? entry.credentials.flatMap(\.instances).map(\.type) : []
      wallet = entry.phone?.wallet.map(\.credential.name)
    }
  }

  let directory: String
  /// Whether every process answers and is connected to the others.
  let ready: Bool
  let supervisorPid: Int32?
  let processes: [Process]
  let antennas: [AntennaStatus]
  /// The reader's end of each software PN532 pair, by antenna, and of the first one.
  let readerConnstrings: [String: String]
  let readerConnstring: String?
  let devices: [DeviceGroup]
  /// The names of the workers that are connected, and the instances that have none.
  let workers: [String]
  let waiting: [WaitingInstance]
  let listen: String?
  let phones: [PhoneStatus]
  let openTaps: Int?
  let counters: RouterCounters?

  init(of directory: RigDirectory) throws {
    func ask<Reply: Decodable>(_ service: RigDirectory.Service, _ request: some Encodable) -> Reply? {
      let isThere = directory.remote == nil ? directory.pid(of: service.rawValue) != nil : service != .supervisor
      guard isThere else { return nil }
      return try? Connection(to: service, in: directory, patience: .seconds(1)).call(
        request, for: Reply.self, timeout: .seconds(5))
    }
    if let key = directory.remote?.key, key.role != .operator {
      throw Failure(.refused, "the key '\(key.name)' has the role \(key.role), and cannot act as operator")
    }
    let config = try directory.runningConfig(catalogue: AppletLibrary.builtIn)
    let supervisor: SupervisorStatus? = ask(.supervisor, SupervisorRequest.status)
    let frontend: FrontendStatus? = ask(.frontend, FrontendRequest.status)
    let router: RouterStatus? = ask(.router, RouterRequest.status)
    let arbiter: ArbiterStatus? = ask(.arbiter, ArbiterRequest.status)

    self.directory = directory.remote?.address.description ?? directory.path
    (workers, waiting, listen) = (router?.workers ?? [], router?.waiting ?? [], config.listen?.description)
    let needed =
      config.workerNames + (supervisor?.restarts.keys.filter { RigDirectory.Service(rawValue: $0) == nil } ?? [])
    ready = frontend?.isLinked == true && arbiter?.isLinked == true && Set(workers).isSuperset(of: needed)
    var pids = Dictionary(directory.remote == nil ? directory.processes.map { ($0, $1) } : []) { $1 }
    supervisorPid = pids.removeValue(forKey: RigDirectory.Service.supervisor.rawValue)
    processes = pids.merging(supervisor?.pids ?? [:]) { $1 }.sorted { $0.key < $1.key }.map { name, pid in
      Process(
        role: RigDirectory.Service(rawValue: name)?.rawValue ?? "worker", name: name, pid: pid,
        restarts: supervisor?.restarts[name] ?? 0)
    }
    antennas = frontend?.antennas ?? []
    let readers = config.antennas.filter(\.isSoftware).compactMap { antenna in
      let port = try? FileManager.default.destinationOfSymbolicLink(
        atPath: directory.softPort(of: antenna.name, isReader: true))
      return port.map { (antenna.name, "pn532_uart:\($0)") }
    }
    readerConnstrings = Dictionary(uniqueKeysWithValues: readers)
    readerConnstring = readerConnstrings["nfc"] ?? readers.first?.1
    devices = config.devices.entries.map(DeviceGroup.init)
    phones = arbiter?.phones ?? []
    (openTaps, counters) = (frontend?.openTaps, router?.counters)
  }

  var text: String {
    var sections = [
      "The rig in \(directory) is \(ready ? "ready" : "not ready")\(listen.map { ", and listens on \($0)" } ?? "")."
    ]
    func section(_ title: String, _ rows: [[String]]) {
      guard !rows.isEmpty else { return }
      let more = rows.count > 40 ? "\n  and \(rows.count - 40) more (see --json)" : ""
      sections.append("\(title):\n\(table(rows.prefix(40).map { $0.filter { !$0.isEmpty } }, indent: 2))\(more)")
    }
    section(
      "Processes",
      processes.map { [$0.name, "pid \($0.pid)", $0.restarts > 0 ? "restarted \($0.restarts) times" : ""] })
    section(
      "Antennas",
      antennas.map { antenna in
        [
          antenna.name, antenna.type, antenna.detail ?? antenna.state.rawValue,
          antenna.device.map { "holds \($0)" } ?? "",
          readerConnstrings[antenna.name].map { "reader at \($0)" } ?? "",
        ]
      })
    section(
      "Devices",
      devices.map { group in
        let contents =
          group.wallet.map { "Wallet: \($0.joined(separator: ", "))" } ?? group.applets.joined(separator: ", ")
        return [group.name, group.count > 1 ? "\(group.count) \(group.kind)s" : group.kind.rawValue, contents]
      })
    section(
      "Workers that joined by themselves",
      workers.filter { name in !processes.contains { $0.name == name } }.map { [$0] })
    section(
      "Waiting",
      waiting.map { instance in
        let awaited = SimulatorPort(name: instance.worker).map { "a simulator at 127.0.0.1:\($0.number)" }
        return [
          instance.device, "\(instance.type) \(instance.aid)",
          "waits for \(awaited ?? "the worker '\(instance.worker)'")",
        ]
      })
    section("Phones", phones.flatMap { phone in phone.lines.map { [phone.name, $0] } })
    return sections.joined(separator: "\n\n")
  }
}
