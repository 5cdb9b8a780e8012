import RigWire

extension PhoneStatus {
  var lines: [String] {
    [presenter.map { "presented by \($0.text)" } ?? "nobody is presenting", prompt.map { "asking the user to \($0)" }]
      .compactMap(\.self)
  }
}

extension PhoneStatus.Hold {
  fileprivate var text: String {
    "\(holder) (\(reason)) for \(Int(heldSeconds))s"
      + (remainingSeconds.map { ", \(Int($0.rounded(.up)))s left" } ?? "")
  }
}
