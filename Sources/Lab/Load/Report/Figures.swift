import Glibc

extension Int {
  /// 1,234,567
  var grouped: String {
    let digits = String(magnitude).reversed().enumerated().map { $0 > 0 && $0 % 3 == 0 ? "\($1)," : "\($1)" }
    return (self < 0 ? "-" : "") + digits.reversed().joined()
  }
}

extension Double {
  func rounded(places: Int) -> Double {
    let scale = pow(10, Double(places))
    return (self * scale).rounded() / scale
  }

  /// For machines and messages: no grouping, no exponent, and no zeros after the point.
  var plain: String {
    guard magnitude < 1e12 else { return description }
    let millionths = Int64((magnitude * 1e6).rounded())
    let fraction = String(
      String(1_000_000 + millionths % 1_000_000).dropFirst().reversed().drop { $0 == "0" }.reversed())
    return "\(self < 0 && millionths > 0 ? "-" : "")\(millionths / 1_000_000)\(fraction.isEmpty ? "" : ".")\(fraction)"
  }

  /// For people: three digits, or the whole number with its thousands grouped.
  var figure: String {
    guard magnitude < 100 else { return Int(exactly: rounded())?.grouped ?? description }
    return rounded(places: magnitude < 10 ? 2 : 1).plain
  }

  var asMicroseconds: String {
    self < 999.5 ? "\(figure) µs" : self < 999_500 ? "\((self / 1000).figure) ms" : "\((self / 1e6).figure) s"
  }
}
