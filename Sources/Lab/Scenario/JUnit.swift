import RigPOSIX

extension [CaseResult] {
  /// JUnit XML, with a suite for each scenario.
  package var junit: String {
    var suites: [[CaseResult]] = []
    for result in self {
      if suites.last?.last?.file == result.file {
        suites[suites.count - 1].append(result)
      } else {
        suites.append([result])
      }
    }
    var lines = ["<?xml version=\"1.0\" encoding=\"UTF-8\"?>", "<testsuites \(totals)>"]
    for suite in suites {
      lines.append("  <testsuite name=\"\(suite[0].scenario.xml)\" \(suite.totals)>")
      for result in suite {
        lines.append(
          "    <testcase classname=\"\(result.scenario.xml)\" name=\"\(result.name.xml)\" file=\"\(result.file.xml)\" time=\"\([result].seconds)\">"
        )
        if let mismatch = result.failure?.mismatch {
          let message = "\(mismatch.subject): expected \(mismatch.expected), actual \(mismatch.actual)"
          lines.append(
            "      <failure message=\"\(message.xml)\">\(result.report.map(\.xml).joined(separator: "\n"))</failure>")
        }
        lines.append("    </testcase>")
      }
      lines.append("  </testsuite>")
    }
    return (lines + ["</testsuites>", ""]).joined(separator: "\n")
  }

  private var seconds: Double { Double(map(\.time).reduce(.zero, +).milliseconds) / 1000 }
  private var totals: String {
    "tests=\"\(count)\" failures=\"\(count { $0.failure != nil })\" errors=\"0\" time=\"\(seconds)\""
  }
}

extension String {
  fileprivate var xml: String {
    printable.unicodeScalars.filter { !$0.properties.isNoncharacterCodePoint }.map {
      "<>&\"".unicodeScalars.contains($0) ? "&#\($0.value);" : String($0)
    }.joined()
  }
}
