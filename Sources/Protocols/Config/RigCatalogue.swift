import RigISO7816
import RigSettings
import RigWire

/// Every type that one config may use: the built-in ones, those of its workers, and `vpcd`.
final class RigCatalogue: AppletCatalogue {
  let typeNames: [String]
  /// What the built-in applets said of each entry, in the order they were asked.
  private(set) var answers: [AppletDescription] = []
  private(set) var simulatorPorts: Set<SimulatorPort> = []

  private let builtIn: any AppletCatalogue
  private let outside: [String: WorkerConfig.AppletType]
  private var recorded: ArraySlice<AppletDescription>

  /// - Parameter recorded: The `answers` for the same text. They stand in for files that may since have changed.
  init(builtIn: any AppletCatalogue, workers: [WorkerConfig], recorded: [AppletDescription]) {
    (self.builtIn, self.recorded) = (builtIn, recorded[...])
    let types = workers.flatMap(\.types)
    outside = Dictionary(types.map { ($0.name, $0) }) { $1 }
    typeNames = builtIn.typeNames + [SimulatorPort.typeName] + types.map(\.name)
  }

  func sharedKeys(of type: String) -> [String] { builtIn.sharedKeys(of: type) }

  func managesInstances(_ type: String) -> Bool { builtIn.managesInstances(type) }

  func describe(_ type: String, settings: Settings, aid: AID?) throws -> AppletDescription {
    if type == SimulatorPort.typeName { return try describeSimulator(settings, aid: aid) }
    if let type = outside[type] { return try describe(type, settings: settings, aid: aid) }
    if let answer = recorded.popFirst(), answer.instance.type == type {
      _ = settings.all
      answers.append(answer)
      return answer
    }
    let answer = try builtIn.describe(type, settings: settings, aid: aid)
    answers.append(answer)
    return answer
  }

  private func describe(_ type: WorkerConfig.AppletType, settings: Settings, aid: AID?) throws -> AppletDescription {
    guard let aid = aid ?? type.aid else {
      throw settings.error("'aid' is missing; give it here, or under `workers` as {type: \(type.name), aid: …}")
    }
    // Only the worker knows its keys.
    _ = settings.all
    var description = AppletDescription(instance: InstanceSpec(type: type.name, aid: aid))
    description.instance.isRaw = type.isRaw
    description.instance.continuationInstruction = type.continuationInstruction
    description.deadline = type.deadline
    return description
  }

  private func describeSimulator(_ settings: Settings, aid: AID?) throws -> AppletDescription {
    let port = SimulatorPort(UInt16(try settings["port"]?.integer(in: 1...65_535) ?? 35_970))
    guard let aid else { throw settings.error("'aid' is missing; give the AID of the applet in the simulator") }
    simulatorPorts.insert(port)
    guard simulatorPorts.count <= WorkerConfig.maximumCount else {
      throw settings.error("a rig has at most \(WorkerConfig.maximumCount) simulator ports")
    }
    var description = AppletDescription(instance: InstanceSpec(type: port.name, aid: aid))
    // A real card does its own chaining and GET RESPONSE.
    description.instance.isRaw = true
    return description
  }
}
