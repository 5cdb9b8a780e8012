extension String {
  /// The candidate that this is most likely a misspelling of.
  package func closest(among candidates: some Sequence<String>) -> String? {
    let typed = Array(lowercased().utf8.prefix(64))
    return candidates.map { (name: $0, distance: editDistance(typed, Array($0.lowercased().utf8))) }
      .filter { $0.distance <= (typed.count > 3 ? 2 : 1) }
      .min { ($0.distance, $0.name) < ($1.distance, $1.name) }?.name
  }

  /// The end of a sentence about an unknown name: the likely one, or else the first few that exist.
  package func hint(among candidates: [String]) -> String {
    if let closest = closest(among: candidates) { return "did you mean '\(closest)'?" }
    if candidates.isEmpty { return "there are none" }
    return "choose from \(candidates.prefix(24).joined(separator: ", "))\(candidates.count > 24 ? ", …" : "")"
  }
}

private func editDistance(_ from: [UInt8], _ to: [UInt8]) -> Int {
  var row = Array(0...to.count)
  for (index, letter) in from.enumerated() {
    var next = [index + 1]
    for column in to.indices {
      next.append(min(next[column] + 1, row[column + 1] + 1, row[column] + (letter == to[column] ? 0 : 1)))
    }
    row = next
  }
  return row[to.count]
}
