// swift-tools-version: 6.2
import PackageDescription

let strict: [SwiftSetting] = [.treatAllWarnings(as: .error)]

func module(_ name: String, at path: String, uses dependencies: [Target.Dependency] = []) -> Target {
  .target(name: name, dependencies: dependencies, path: "Sources/\(path)", swiftSettings: strict)
}

// No `pkgConfig`: it makes every build, users' too, warn about libzmq's flags. The module maps name the libraries.
func library(_ name: String) -> Target {
  .systemLibrary(name: "CRig\(name)", path: "Sources/System/C\(name)")
}

func tests(_ name: String, of dependencies: [Target.Dependency]) -> Target {
  .testTarget(name: "\(name)Tests", dependencies: dependencies, path: "Tests/\(name)", swiftSettings: strict)
}

let system: [Target] =
  ["ZeroMQ", "LibNFC", "OpenSSL", "SQLite", "YAML", "Popt", "CBOR", "Curl", "MicroHTTPD"].map(library) + [
    .target(name: "CRigPOSIX", path: "Sources/System/CPOSIX"),
    module("RigPOSIX", at: "System/POSIX", uses: ["CRigPOSIX"]),
    module("RigZeroMQ", at: "System/ZeroMQ", uses: ["CRigZeroMQ", "RigPOSIX"]),
    module("RigCrypto", at: "System/Crypto", uses: ["CRigOpenSSL"]),
    module("RigSQLite", at: "System/SQLite", uses: ["CRigSQLite"]),
    module("RigYAML", at: "System/YAML", uses: ["CRigYAML"]),
    module("RigLibNFC", at: "System/LibNFC", uses: ["CRigLibNFC", "RigPOSIX"]),
    module("RigCBOR", at: "System/CBOR", uses: ["CRigCBOR"]),
    module("RigHTTP", at: "System/HTTP", uses: ["CRigCurl", "CRigMicroHTTPD", "RigPOSIX"]),
    module("RigPCSC", at: "System/PCSC", uses: ["CRigPCSC", "RigPOSIX"]),
    library("PCSC"),
  ]

let protocols: [Target] = [
  module("RigISO7816", at: "Protocols/ISO7816"),
  module("RigSettings", at: "Protocols/Settings", uses: ["RigISO7816", "RigPOSIX", "RigYAML"]),
  module("RigAntenna", at: "Protocols/Antenna", uses: ["RigPOSIX"]),
  module("RigNDEF", at: "Protocols/NDEF", uses: ["RigISO7816"]),
  module("RigEMV", at: "Protocols/EMV", uses: ["RigCrypto", "RigISO7816", "RigSettings"]),
]

let applets: [Target] = [
  module("AppletKit", at: "Applets/AppletKit", uses: ["RigCrypto", "RigISO7816", "RigSettings"]),
  module("RigNDEFApplet", at: "Applets/NDEF", uses: ["AppletKit", "RigNDEF"]),
  module("RigEMVApplet", at: "Applets/EMV", uses: ["AppletKit", "RigEMV"]),
  module("RigFIDOApplet", at: "Applets/FIDO", uses: ["AppletKit", "RigCBOR"]),
  module("RigOATHApplet", at: "Applets/OATH", uses: ["AppletKit"]),
  module("RigPIVApplet", at: "Applets/PIV", uses: ["AppletKit"]),
  module("RigSecurityDomainApplet", at: "Applets/SecurityDomain", uses: ["AppletKit"]),
  module("RigManagementApplet", at: "Applets/Management", uses: ["AppletKit"]),
  module("RigScriptApplet", at: "Applets/Script", uses: ["AppletKit"]),
]

let pipeline: [Target] = [
  module("RigAntennas", at: "Pipeline/Antennas", uses: ["RigAntenna", "RigISO7816", "RigLibNFC", "RigZeroMQ"])
]

let lab: [Target] = [
  module("RigSoftPN532", at: "Lab/SoftPN532", uses: ["RigISO7816", "RigZeroMQ"]),
  module("RigReaders", at: "Lab/Readers", uses: ["RigAntenna", "RigLibNFC", "RigPCSC"]),
  module("RigIssuer", at: "Lab/Issuer", uses: ["RigEMV", "RigHTTP", "RigSQLite"]),
  module("RigTerminal", at: "Lab/Terminal", uses: ["RigAntenna", "RigEMV"]),
]

let testSuites: [Target] = [
  tests("Antennas", of: ["RigAntennas", "RigReaders", "RigSoftPN532"]),
  tests("NDEF", of: ["RigNDEFApplet"]),
  tests("Payments", of: ["RigEMVApplet", "RigIssuer", "RigTerminal"]),
  tests(
    "KeyApplets",
    of: [
      "RigFIDOApplet", "RigOATHApplet", "RigPIVApplet", "RigSecurityDomainApplet", "RigManagementApplet",
      "RigScriptApplet",
    ]),
]

let package = Package(
  name: "TapRig",
  products: [.library(name: "AppletKit", targets: ["AppletKit"])],
  targets: system + protocols + applets + pipeline + lab + testSuites
)
