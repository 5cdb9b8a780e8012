/// A libnfc connection string, checked: `pn532_uart:/dev/ttyUSB0`, `pn532_uart:/dev/ttyS0:57600`, `acr122_usb`.
package struct NFCAddress: Sendable, CustomStringConvertible {
  private static let serialDrivers = ["pn532_uart", "acr122s", "arygon"]
  private static let fileDrivers = serialDrivers + ["pn532_spi", "pn532_i2c"]
  private static let usbDrivers = ["acr122_usb", "pn53x_usb"]
  private static let serialSpeeds = ["9600", "19200", "38400", "57600", "115200", "230400", "460800"]

  package let description: String
  /// The device file, for all but USB devices.
  let path: String?
  /// The longest APDU that the driver carries either way. libnfc aborts the process on one much longer.
  package let frameLimit: Int
  /// The serial drivers abort a call through a pipe, and the others with a flag.
  let isSerial: Bool

  package init(_ text: String) throws(NFCOpenError) {
    func refusal(_ reason: String) -> NFCOpenError {
      NFCOpenError(.badAddress, "'\(text.prefix(80))' is not a libnfc connection string: \(reason)")
    }
    guard text.utf8.count < 1000, !text.utf8.contains(0) else { throw refusal("it must be text of under 1000 bytes") }
    let parts = text.split(separator: ":", omittingEmptySubsequences: false).map(String.init)
    let driver = parts[0].lowercased()
    description = ([driver] + parts.dropFirst()).joined(separator: ":")
    frameLimit = driver.hasPrefix("pn53") ? 262 : 252
    isSerial = Self.serialDrivers.contains(driver)
    if Self.usbDrivers.contains(driver) {
      path = nil
      return
    }
    guard Self.fileDrivers.contains(driver) else {
      let drivers = (Self.fileDrivers + Self.usbDrivers).joined(separator: ", ")
      throw refusal("it must start with a driver (\(drivers)), as in pn532_uart:/dev/ttyUSB0")
    }
    guard (2...3).contains(parts.count), !parts[1].isEmpty else {
      throw refusal("write \(driver):PATH, with no colon in the path")
    }
    // libnfc would carry on at whatever speed the port had.
    if parts.count == 3, driver != "pn532_spi", !Self.serialSpeeds.contains(parts[2]) {
      throw refusal("the speed must be one of \(Self.serialSpeeds.joined(separator: ", "))")
    }
    path = parts[1]
  }
}
