import RigISO7816
import RigYAML

/// An applet under an AID, with its settings.
package struct InstanceSpec: Hashable, Codable, Sendable {
  package var type: String
  package var aid: AID
  package var isRaw = false
  package var isDefault = false
  package var deadlineMilliseconds = 5000
  package var continuationInstruction: UInt8?
  /// The applet's own keys.
  package var settings = YAMLNode(.map([]))
  /// Where relative paths in the settings start.
  package var directory = "/"

  package init(type: String, aid: AID) { (self.type, self.aid) = (type, aid) }
}

/// Instances that are granted together. A card has one, with no name.
package struct CredentialSpec: Hashable, Codable, Sendable {
  package var name: String
  package var instances: [InstanceSpec]

  package init(name: String, instances: [InstanceSpec]) { (self.name, self.instances) = (name, instances) }
}

/// All that a worker needs to run an instance. The router sends it once on each connection, before its first use.
package struct InstanceDescription: Hashable, Codable, Sendable {
  package let instance: InstanceSpec
  package let credential: String
  package let isPhone: Bool
  /// As hex.
  package let historicalBytes: String

  package init(_ instance: InstanceSpec, credential: String, isPhone: Bool, historicalBytes: [UInt8]) {
    (self.instance, self.credential, self.isPhone) = (instance, credential, isPhone)
    self.historicalBytes = historicalBytes.hex
  }
}

/// Notices from the router to a worker.
package enum WorkerOrder: Codable, Sendable {
  case describe(id: InstanceID, description: InstanceDescription)
  case erase(device: String, credential: String)
}

/// Notices from a worker to the router.
package enum WorkerReport: Codable, Sendable {
  case erased(device: String, credential: String)
}

/// The payload of the `open` that the router sends to a worker.
package struct TapOpening: Equatable, Sendable {
  /// Clear-on-reset memory lasts while this stays the same. Zero, as on cards, means that it ends with the tap.
  package let memory: UInt64
  package let indexInGroup: UInt32
  package let uid: [UInt8]
  package let device: String

  package init(memory: UInt64, indexInGroup: UInt32, uid: [UInt8], device: String) {
    (self.memory, self.indexInGroup, self.uid, self.device) = (memory, indexInGroup, uid, device)
  }

  package init?(_ payload: ArraySlice<UInt8>) {
    guard let uidLength = payload.dropFirst(12).first.map(Int.init), payload.count > 13 + uidLength else { return nil }
    memory = UInt64(bigEndianBytes: payload.prefix(8)).byteSwapped
    indexInGroup = UInt32(bigEndianBytes: payload.dropFirst(8).prefix(4)).byteSwapped
    uid = Array(payload.dropFirst(13).prefix(uidLength))
    device = String(decoding: payload.dropFirst(13 + uidLength), as: UTF8.self)
  }

  package var payload: ArraySlice<UInt8> {
    var bytes = memory.byteSwapped.bigEndianBytes
    bytes += indexInGroup.byteSwapped.bigEndianBytes
    bytes.append(UInt8(clamping: uid.count))
    bytes += uid
    bytes += device.utf8
    return bytes[...]
  }
}
