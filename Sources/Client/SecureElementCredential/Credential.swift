import RigISO7816
import RigWire

public typealias Credential = CredentialSession.Credential
public typealias CardEmulationOptions = CredentialSession.CardEmulationOptions

extension CredentialSession {
  /// A snapshot of a credential. Calls find the live one by its identifier.
  public struct Credential: Equatable, Sendable {
    public enum State: Equatable, Sendable {
      case installationPending
      case installed(instances: [InstanceInfo])
      case installationFailed
    }

    public let identifier: UUID
    public let name: String
    public let state: State

    init(_ info: CredentialInfo, on line: SessionLine) {
      (identifier, name) = (info.identifier, info.name)
      state =
        switch info.state {
        case .pending: .installationPending
        case .failed: .installationFailed
        case .installed: .installed(instances: info.instances.map { InstanceInfo($0, of: info, on: line) })
        }
    }

    public func hash(into hasher: inout Hasher) { hasher.combine(identifier) }
  }

  /// There are no options.
  public struct CardEmulationOptions: Sendable {
    public init() {}
  }
}

extension CredentialSession.Credential {
  /// One applet instance of a credential.
  public struct InstanceInfo: Equatable, Sendable {
    public enum InstanceType: Equatable, Sendable { case standalone, headApplication, groupApplication }

    /// GlobalPlatform's coding of "selectable".
    private static let selectable: UInt8 = 0x07
    /// GlobalPlatform key information for three AES-128 keys of version FF.
    private static let testKeyInformation = (1...3).flatMap { TLV(0xC0, [UInt8($0), 0xFF, 0x88, 0x10]).encoded }

    public let instanceAID: Data
    /// The rig loads no packages, so this is the instance's provider identifier.
    public let packageAID: Data
    public let moduleAID: Data
    public let securityDomainAID: Data
    public let securityDomainKeyInfo: Data
    public let lifeCycleState: Data
    public let instanceType: InstanceType
    private let credential: UUID
    private let line: SessionLine

    init(_ aid: AID, of info: CredentialInfo, on line: SessionLine) {
      (instanceAID, packageAID, moduleAID) = (Data(aid.bytes), Data(aid.bytes.prefix(5)), Data(aid.bytes))
      securityDomainAID = Data(info.securityDomain?.bytes ?? [])
      (securityDomainKeyInfo, lifeCycleState) = (Data(Self.testKeyInformation), Data([Self.selectable]))
      instanceType =
        info.instances.count == 1 ? .standalone : aid == info.instances.first ? .headApplication : .groupApplication
      (credential, self.line) = (info.identifier, line)
    }

    /// How many secure channels have been opened to the credential in wired mode. It is read live.
    public var securityDomainCounter: Int {
      get async throws { try await line.call(.securityDomainCounter(credential: credential), for: Int.self) }
    }

    public static func == (left: Self, right: Self) -> Bool {
      (left.credential, left.instanceAID) == (right.credential, right.instanceAID)
    }
  }
}
