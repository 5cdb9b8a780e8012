import RigPOSIX
import RigWire

/// Once faults stop, no command is left hanging, and every device serves again (G5, G7).
extension Simulation {
  func checkRecovery() {
    for app in apps { kill(app) }
    for store in stores { store.failsNextCommit = false }
    settle(for: .seconds(8))
    let taps = readers.compactMap { $0.host as? Running<ModelReader> }
    guard let tap = taps.first, let user = user.first?.host as? Running<ModelOperator> else { return }
    for reader in taps {
      referee.require(reader.machine.waitingSince == nil, "G5", "a command got no answer, and its tap did not end")
      reader.machine.leave()
      reader.machine.served = []
      endTurn(of: reader)
    }
    for device in Lab.phones + Lab.cards {
      if Lab.phones.contains(device) {
        user.machine.send(.user(device: device, action: .answerPrompts(as: .approves)))
        user.machine.present(Lab.walletCards[0], on: device)
        endTurn(of: user)
      }
      settle(for: .zero)
      tap.machine.open(device, waits: false)
      for _ in 0..<2 {
        tap.machine.sendNext(pays: true, now: now)
        endTurn(of: tap)
        settle(for: .zero)
      }
      tap.machine.leave()
      referee.require(
        tap.machine.served.contains(device), "G7", "\(device) did not serve again after the faults had stopped")
    }
  }

  private func settle(for time: Duration) {
    let end = now + time
    repeat {
      referee.step += 1
      now = now + .milliseconds(time == .zero ? 1 : 190)
      for seat in rig + readers + user { repair(seat) }
      fireTimers()
      while deliverOne() {}
    } while now < end
  }
}
