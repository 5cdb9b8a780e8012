import CRigZeroMQ
import RigPOSIX

/// CURVE keys, as Z85 text.
package struct CurveKeyPair: Sendable {
  static let textLength = 40
  static let byteLength = 32

  package let publicKey: String
  package let secretKey: String

  package init(publicKey: String, secretKey: String) { (self.publicKey, self.secretKey) = (publicKey, secretKey) }

  package static func generate() throws(SystemError) -> CurveKeyPair {
    var publicKey = [CChar](repeating: 0, count: textLength + 1)
    var secretKey = publicKey
    guard zmq_curve_keypair(&publicKey, &secretKey) == 0 else { throw SystemError("make a CURVE key") }
    return CurveKeyPair(publicKey: text(publicKey), secretKey: text(secretKey))
  }

  package static func isKey(_ text: String) -> Bool {
    var bytes = [UInt8](repeating: 0, count: byteLength)
    // libzmq looks each character up in a table that covers printable ASCII only.
    return text.utf8.count == textLength && text.utf8.allSatisfy { (33..<127).contains($0) }
      && zmq_z85_decode(&bytes, text) != nil
  }

  static func text(ofKey bytes: [UInt8]) -> String? {
    var characters = [CChar](repeating: 0, count: textLength + 1)
    guard bytes.count == byteLength, zmq_z85_encode(&characters, bytes, byteLength) != nil else { return nil }
    return text(characters)
  }

  private static func text(_ characters: [CChar]) -> String {
    String(decoding: characters.prefix(textLength).map { UInt8(truncatingIfNeeded: $0) }, as: UTF8.self)
  }
}

/// Answers libzmq's question (ZAP) of whether a client's key may connect. Without one, every key may.
package final class Gatekeeper {
  private let socket: Socket

  /// A process has one at most.
  package init(on loop: PollLoop) throws(SystemError) {
    socket = try Socket(.reply, maximumFrameLength: 4096, on: loop)
    try socket.bind("inproc://zeromq.zap.01")
  }

  package func answer(admits: (_ key: String, _ address: String) -> Bool) {
    while socket.receive() {
      // Version, request id, domain, address, routing id, mechanism, key.
      var request: [[UInt8]] = []
      repeat {
        request.append([])
        socket.copyFrame(into: &request[request.count - 1])
      } while socket.hasMoreFrames && socket.receive()

      let key = request.count == 7 ? CurveKeyPair.text(ofKey: request[6]) : nil
      let isAdmitted = key.map { admits($0, String(decoding: request[3], as: UTF8.self)) } ?? false
      let verdict = isAdmitted ? ["200", "OK", key ?? "", ""] : ["400", "unknown key", "", ""]
      socket.send(parts: request.prefix(2) + verdict.map { Array($0.utf8) })
    }
  }
}
