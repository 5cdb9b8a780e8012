import AppTestSupport
import CoreNFC
import XCTest

final class XCTestUse: XCTestCase {
  func testARigRunsUnderXCTest() async throws {
    try await withPhone { rig in
      let session = try await CardSession.emulating()
      try await rig.clock.advance(.seconds(60))
      let history = try await session.history()
      XCTAssertEqual(history, ["sessionStarted", "ended maxSessionDurationReached"])
    }
  }
}
