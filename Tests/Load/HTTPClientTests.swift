import RigHTTP
import Testing

@Test func aClientLeavesItToTheServerToCloseFirst() throws {
  let server = try HTTPServer(port: 0, bodyLimit: 16) { request in
    HTTPResponse(body: .bytes(Array((request.headers["connection"] ?? "").utf8)))
  }
  let url = try #require(HTTPURL("http://127.0.0.1:\(server.port)/"))
  let client = HTTPClient(timeout: .seconds(30), bodyLimit: 16)
  let replies = [try client.get(url), try client.post([1], type: "application/octet-stream", to: url)]
  #expect(replies.map { String(decoding: $0.body, as: UTF8.self) } == ["close", "close"])
  withExtendedLifetime(server) {}
}
