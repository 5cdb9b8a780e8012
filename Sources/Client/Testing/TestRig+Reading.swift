import Foundation
import RigAppLink
import RigPOSIX
import RigWire

/// What a test does to a phone that reads.
extension TestRig {
  /// Holds devices to the phone, or to another, in place of any that are there, until each is withdrawn.
  public func hold(_ first: String, _ others: String..., to phone: String? = nil) async throws {
    let phone = phone ?? device
    try await ask(FrontendRequest.holdToPhone(devices: [first] + others, phone: phone), of: .frontend)
  }

  /// Makes the next calls of the app's phone fail:
  /// `inject(NFCReaderError(.readerTransceiveErrorTagConnectionLost), into: .sendCommand)`. Zero times takes it back.
  public func inject(_ error: some CustomNSError, into call: ReaderCall, times: Int = 1) async throws {
    guard type(of: error).errorDomain == "NFCError", let fault = ReaderFault(rawValue: error.errorCode) else {
      throw TestRigError("\(error) is not an NFCReaderError")
    }
    try await tellPhone(.inject(call: call, fault: fault, times: times))
  }

  /// From now on, each command and NDEF call on the app's phone takes this long, on the rig's clock.
  public func setCardLatency(_ latency: Duration) async throws {
    try await tellPhone(.setCardLatency(nanoseconds: latency.nanoseconds))
  }

  private func tellPhone(_ request: ReaderRequest) async throws {
    let link = AppLink.current
    if case .refused(let refusal) = await link.verdict(on: request, for: link.makeHandle()) {
      throw TestRigError(refusal.reason)
    }
  }
}
