import RigWire

struct ReadingState {}

/// Reader sessions.
extension Phone {
  /// The app whose reader session has the radio.
  var readingApp: String? { nil }
  var readingDeadline: RigTime { .never }

  func serve(_ request: ReaderRequest, on owner: Owned, for caller: Caller) throws(AppRefusal) { reply(to: caller) }

  func fireReadingTimers() {}

  /// Called after the foreground, the phone's facts or its processes changed.
  func reviewReading() {}

  /// The user dismissed the reader's sheet.
  func cancelReading() {}
}
