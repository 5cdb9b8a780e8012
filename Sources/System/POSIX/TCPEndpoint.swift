import Glibc

/// An IPv4 address and a port.
package struct TCPEndpoint: Sendable {
  /// In the network's byte order.
  private let host: in_addr_t
  private let port: UInt16

  /// Looks the host up, which may block.
  package init(host name: String, port: UInt16) throws(SystemError) {
    var hints = addrinfo()
    hints.ai_family = AF_INET
    var results: UnsafeMutablePointer<addrinfo>?
    let failure = getaddrinfo(name, nil, &hints, &results)
    guard failure == 0, let address = results?.pointee.ai_addr else {
      let reason = String(cString: gai_strerror(failure))
      throw SystemError(code: EINVAL, description: "cannot find an IPv4 address for '\(name)': \(reason)")
    }
    host = UnsafeRawPointer(address).load(as: sockaddr_in.self).sin_addr.s_addr
    freeaddrinfo(results)
    self.port = port
  }

  /// Whether a program listens there, found without connecting to it. Nil for another machine's address.
  ///
  /// It tries to bind the port. With `SO_REUSEADDR` only a listener is in the way, and a server that also sets that
  /// option can still start at the same moment.
  package var hasListener: Bool? {
    let kind = Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue)
    guard let probe = try? Descriptor(socket(AF_INET, kind, 0), "create a socket") else { return nil }
    var isOn: Int32 = 1
    setsockopt(probe.number, SOL_SOCKET, SO_REUSEADDR, &isOn, socklen_t(MemoryLayout<Int32>.size))
    let code = withExtendedLifetime(probe) { errorCode { bind(probe.number, $0, $1) } }
    return code == 0 || code == EADDRINUSE ? code == EADDRINUSE : nil
  }

  /// Makes a socket call on this address. Zero for success.
  func errorCode(of call: (UnsafePointer<sockaddr>?, socklen_t) -> Int32) -> Int32 {
    var address = sockaddr_in()
    (address.sin_family, address.sin_port) = (sa_family_t(AF_INET), port.bigEndian)
    address.sin_addr.s_addr = host
    return withUnsafeBytes(of: address) {
      call($0.assumingMemoryBound(to: sockaddr.self).baseAddress, socklen_t($0.count)) == 0 ? 0 : errno
    }
  }
}
