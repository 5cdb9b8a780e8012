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

  /// Whether a program listens there, found without connecting to it. Nil for an address that is not loopback.
  package var hasListener: Bool? {
    guard UInt32(bigEndian: host) >> 24 == 127, let table = try? Descriptor(path: "/proc/net/tcp", flags: O_RDONLY)
    else { return nil }
    // Listeners come first, and reading past them costs the kernel milliseconds, so take less than a line at a time.
    var text: [UInt8] = []
    while let part = try? table.read(upTo: 100), !part.isEmpty {
      text += part
      guard let end = text.firstIndex(of: UInt8(ascii: "\n")) else { continue }
      let fields = String(decoding: text[..<end], as: UTF8.self).split { $0 == " " || $0 == ":" }
      text.removeSubrange(...end)
      guard fields.count > 5, let address = in_addr_t(fields[1], radix: 16) else { continue }
      guard fields[5] == "0A" else { break }
      if UInt16(fields[2], radix: 16) == port, address == 0 || address == host { return true }
    }
    return false
  }

  var socketAddress: sockaddr_in {
    var address = sockaddr_in()
    (address.sin_family, address.sin_port) = (sa_family_t(AF_INET), port.bigEndian)
    address.sin_addr.s_addr = host
    return address
  }
}
