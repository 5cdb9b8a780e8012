extension String {
  /// Foundation on Linux lacks this. Nothing is translated: the result is the key.
  public init(localized key: String, table: String? = nil, bundle: Bundle? = nil, comment: StaticString? = nil) {
    self = key
  }
}
