import Glibc

/// A TCP port that only this machine can reach. No call blocks.
package struct LoopbackListener {
  package let descriptor: Descriptor

  package init(port: UInt16) throws(SystemError) {
    let kind = Int32(SOCK_STREAM.rawValue | SOCK_NONBLOCK.rawValue | SOCK_CLOEXEC.rawValue)
    let descriptor = try Descriptor(socket(AF_INET, kind, 0), "create a socket")
    descriptor.enable(SO_REUSEADDR, at: SOL_SOCKET)
    let code = try TCPEndpoint(host: "127.0.0.1", port: port).errorCode {
      bind(descriptor.number, $0, $1) == 0 ? listen(descriptor.number, 4) : -1
    }
    guard code == 0 else { throw SystemError("listen on 127.0.0.1:\(port)", code: code) }
    self.descriptor = descriptor
  }

  /// The next connection, which neither blocks nor joins small writes.
  package func accept() -> Descriptor? {
    guard let stream = try? Descriptor(Glibc.accept(descriptor.number, nil, nil), "accept") else { return nil }
    _ = fcntl(stream.number, F_SETFL, O_NONBLOCK)
    stream.enable(TCP_NODELAY, at: Int32(IPPROTO_TCP))
    return stream
  }
}

extension Descriptor {
  /// On a TCP connection, acknowledges what has arrived now and not 40 ms later.
  package func acknowledge() { enable(TCP_QUICKACK, at: Int32(IPPROTO_TCP)) }

  fileprivate func enable(_ option: Int32, at level: Int32) {
    var isOn: Int32 = 1
    setsockopt(number, level, option, &isOn, socklen_t(MemoryLayout<Int32>.size))
  }
}
