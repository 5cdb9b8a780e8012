import RigWire
@_exported import TapRigUI

// swift-format-ignore: AlwaysUseLowerCamelCase
/// The `NSError` domain of `NFCReaderError`.
public let NFCErrorDomain = "NFCError"

/// Why a reader session ended, or one of its calls failed. `localizedDescription` names the cause and the rule.
public struct NFCReaderError: CustomNSError, LocalizedError, Hashable, CustomStringConvertible {
  public enum Code: Int, Sendable {
    case readerErrorUnsupportedFeature = 1
    case readerErrorSecurityViolation = 2
    case readerErrorInvalidParameter = 3
    case readerErrorInvalidParameterLength = 4
    case readerErrorParameterOutOfBound = 5
    case readerErrorRadioDisabled = 6
    case readerErrorIneligible = 7
    case readerErrorAccessNotAccepted = 8
    case readerTransceiveErrorTagConnectionLost = 100
    case readerTransceiveErrorRetryExceeded = 101
    case readerTransceiveErrorTagResponseError = 102
    case readerTransceiveErrorSessionInvalidated = 103
    case readerTransceiveErrorTagNotConnected = 104
    case readerTransceiveErrorPacketTooLong = 105
    case readerSessionInvalidationErrorUserCanceled = 200
    case readerSessionInvalidationErrorSessionTimeout = 201
    case readerSessionInvalidationErrorSessionTerminatedUnexpectedly = 202
    case readerSessionInvalidationErrorSystemIsBusy = 203
    case readerSessionInvalidationErrorFirstNDEFTagRead = 204
    case tagCommandConfigurationErrorInvalidParameters = 300
    case ndefReaderSessionErrorTagNotWritable = 400
    case ndefReaderSessionErrorTagUpdateFailure = 401
    case ndefReaderSessionErrorTagSizeTooSmall = 402
    case ndefReaderSessionErrorZeroLengthMessage = 403

    /// Lets `catch` match a code.
    public static func ~= (code: Code, error: any Error) -> Bool { (error as? NFCReaderError)?.code == code }
  }

  public static let readerErrorUnsupportedFeature = Code.readerErrorUnsupportedFeature
  public static let readerErrorSecurityViolation = Code.readerErrorSecurityViolation
  public static let readerErrorInvalidParameter = Code.readerErrorInvalidParameter
  public static let readerErrorInvalidParameterLength = Code.readerErrorInvalidParameterLength
  public static let readerErrorParameterOutOfBound = Code.readerErrorParameterOutOfBound
  public static let readerErrorRadioDisabled = Code.readerErrorRadioDisabled
  public static let readerErrorIneligible = Code.readerErrorIneligible
  public static let readerErrorAccessNotAccepted = Code.readerErrorAccessNotAccepted
  public static let readerTransceiveErrorTagConnectionLost = Code.readerTransceiveErrorTagConnectionLost
  public static let readerTransceiveErrorRetryExceeded = Code.readerTransceiveErrorRetryExceeded
  public static let readerTransceiveErrorTagResponseError = Code.readerTransceiveErrorTagResponseError
  public static let readerTransceiveErrorSessionInvalidated = Code.readerTransceiveErrorSessionInvalidated
  public static let readerTransceiveErrorTagNotConnected = Code.readerTransceiveErrorTagNotConnected
  public static let readerTransceiveErrorPacketTooLong = Code.readerTransceiveErrorPacketTooLong
  public static let readerSessionInvalidationErrorUserCanceled = Code.readerSessionInvalidationErrorUserCanceled
  public static let readerSessionInvalidationErrorSessionTimeout = Code.readerSessionInvalidationErrorSessionTimeout
  public static let readerSessionInvalidationErrorSessionTerminatedUnexpectedly = Code
    .readerSessionInvalidationErrorSessionTerminatedUnexpectedly
  public static let readerSessionInvalidationErrorSystemIsBusy = Code.readerSessionInvalidationErrorSystemIsBusy
  public static let readerSessionInvalidationErrorFirstNDEFTagRead = Code.readerSessionInvalidationErrorFirstNDEFTagRead
  public static let tagCommandConfigurationErrorInvalidParameters = Code.tagCommandConfigurationErrorInvalidParameters
  public static let ndefReaderSessionErrorTagNotWritable = Code.ndefReaderSessionErrorTagNotWritable
  public static let ndefReaderSessionErrorTagUpdateFailure = Code.ndefReaderSessionErrorTagUpdateFailure
  public static let ndefReaderSessionErrorTagSizeTooSmall = Code.ndefReaderSessionErrorTagSizeTooSmall
  public static let ndefReaderSessionErrorZeroLengthMessage = Code.ndefReaderSessionErrorZeroLengthMessage

  public static var errorDomain: String { NFCErrorDomain }

  public let code: Code
  private let reason: String

  public init(_ code: Code, userInfo: [String: Any] = [:]) {
    (self.code, reason) = (code, userInfo[NSLocalizedDescriptionKey] as? String ?? "\(code)")
  }

  init(_ refusal: ReaderRefusal) {
    code = Code(rawValue: refusal.fault.rawValue) ?? .readerErrorUnsupportedFeature
    reason = "\(refusal.reason) [\(refusal.rule)]"
  }

  public var errorCode: Int { code.rawValue }
  public var errorUserInfo: [String: Any] { [NSLocalizedDescriptionKey: reason] }
  public var userInfo: [String: Any] { errorUserInfo }
  public var errorDescription: String? { reason }
  public var description: String { "\(NFCErrorDomain) \(errorCode): \(reason)" }

  public static func == (left: Self, right: Self) -> Bool { left.code == right.code }
  public func hash(into hasher: inout Hasher) { hasher.combine(code) }
}
