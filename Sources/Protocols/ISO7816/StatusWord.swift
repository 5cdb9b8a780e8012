/// The two bytes that end a response. The set is open: an applet may use values that have no name here.
///
/// An applet answers with a bare status word by throwing it.
public struct StatusWord: Error, Hashable, Sendable, RawRepresentable {
  public let rawValue: UInt16

  @inlinable public init(rawValue: UInt16) { self.rawValue = rawValue }
  @inlinable public init(sw1: UInt8, sw2: UInt8) { rawValue = UInt16(sw1) << 8 | UInt16(sw2) }

  @inlinable public var sw1: UInt8 { UInt8(rawValue >> 8) }
  @inlinable public var sw2: UInt8 { UInt8(rawValue & 0xFF) }
  public var bytes: [UInt8] { [sw1, sw2] }

  /// True for success and for warnings (`61xx` to `63xx`): the command was carried out.
  public var isCompleted: Bool { self == .success || (0x61...0x63).contains(sw1) }

  /// `61xx`: this many bytes wait for GET RESPONSE.
  public static func moreData(_ count: Int) -> Self { Self(sw1: 0x61, sw2: count > 255 ? 0 : UInt8(clamping: count)) }
  /// `63Cx`: verification failed, and this many tries are left.
  public static func triesLeft(_ count: Int) -> Self { Self(sw1: 0x63, sw2: 0xC0 | min(15, UInt8(clamping: count))) }
  /// `6Cxx`: ask again with this Le.
  public static func wrongExpectedLength(_ count: Int) -> Self {
    Self(sw1: 0x6C, sw2: UInt8(truncatingIfNeeded: count))
  }

  public static let success = Self(rawValue: 0x9000)
  public static let endOfData = Self(rawValue: 0x6282)
  public static let selectedFileDeactivated = Self(rawValue: 0x6283)
  public static let verificationFailed = Self(rawValue: 0x6300)
  public static let memoryFailure = Self(rawValue: 0x6581)
  public static let wrongLength = Self(rawValue: 0x6700)
  public static let channelNotSupported = Self(rawValue: 0x6881)
  public static let lastCommandOfChainExpected = Self(rawValue: 0x6883)
  public static let securityStatusNotSatisfied = Self(rawValue: 0x6982)
  public static let authenticationBlocked = Self(rawValue: 0x6983)
  public static let referenceDataNotUsable = Self(rawValue: 0x6984)
  public static let conditionsNotSatisfied = Self(rawValue: 0x6985)
  public static let commandNotAllowed = Self(rawValue: 0x6986)
  public static let wrongData = Self(rawValue: 0x6A80)
  public static let functionNotSupported = Self(rawValue: 0x6A81)
  public static let fileNotFound = Self(rawValue: 0x6A82)
  public static let recordNotFound = Self(rawValue: 0x6A83)
  public static let notEnoughMemory = Self(rawValue: 0x6A84)
  public static let incorrectParameters = Self(rawValue: 0x6A86)
  public static let referencedDataNotFound = Self(rawValue: 0x6A88)
  public static let wrongParameters = Self(rawValue: 0x6B00)
  public static let instructionNotSupported = Self(rawValue: 0x6D00)
  public static let classNotSupported = Self(rawValue: 0x6E00)
  public static let noDiagnosis = Self(rawValue: 0x6F00)
}

extension StatusWord: CustomStringConvertible {
  public var description: String { bytes.hex }
}
