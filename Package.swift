// swift-tools-version: 6.3
import PackageDescription

// The checks for overlapping access are a sixth of the hot path, so only debug builds, which the tests use, have them.
let strict: [SwiftSetting] = [
  .treatAllWarnings(as: .error),
  .unsafeFlags(["-enforce-exclusivity=unchecked"], .when(configuration: .release)),
]

func module(_ name: String, at path: String, uses dependencies: [Target.Dependency] = []) -> Target {
  .target(name: name, dependencies: dependencies, path: "Sources/\(path)", swiftSettings: strict)
}

// No `pkgConfig`: it makes every build, users' too, warn about libzmq's flags. The module maps name the libraries.
func library(_ name: String) -> Target {
  .systemLibrary(name: "CRig\(name)", path: "Sources/System/C\(name)")
}

func executable(_ name: String, at path: String, uses dependencies: [Target.Dependency]) -> Target {
  .executableTarget(name: name, dependencies: dependencies, path: "Sources/Executables/\(path)", swiftSettings: strict)
}

func tests(_ name: String, of dependencies: [Target.Dependency]) -> Target {
  .testTarget(name: "\(name)Tests", dependencies: dependencies, path: "Tests/\(name)", swiftSettings: strict)
}

let system: [Target] =
  ["ZeroMQ", "LibNFC", "OpenSSL", "SQLite", "YAML", "Popt", "CBOR", "Curl", "MicroHTTPD", "MessagePack", "PCSC"].map(
    library) + [
    .target(name: "CRigPOSIX", path: "Sources/System/CPOSIX"),
    module("RigBytes", at: "System/Bytes"),
    module("RigOptions", at: "System/Options", uses: ["CRigPopt"]),
    module("RigPOSIX", at: "System/POSIX", uses: ["CRigPOSIX"]),
    module("RigZeroMQ", at: "System/ZeroMQ", uses: ["CRigZeroMQ", "RigPOSIX"]),
    module("RigCrypto", at: "System/Crypto", uses: ["CRigOpenSSL"]),
    module("RigSQLite", at: "System/SQLite", uses: ["CRigSQLite"]),
    module("RigYAML", at: "System/YAML", uses: ["CRigYAML"]),
    module("RigLibNFC", at: "System/LibNFC", uses: ["CRigLibNFC", "RigPOSIX"]),
    module("RigCBOR", at: "System/CBOR", uses: ["CRigCBOR"]),
    module("RigHTTP", at: "System/HTTP", uses: ["CRigCurl", "CRigMicroHTTPD", "RigPOSIX"]),
    module("RigPCSC", at: "System/PCSC", uses: ["CRigPCSC", "RigPOSIX"]),
    module("RigMessagePack", at: "System/MessagePack", uses: ["CRigMessagePack"]),
  ]

let protocols: [Target] = [
  module("RigISO7816", at: "Protocols/ISO7816"),
  module("RigSettings", at: "Protocols/Settings", uses: ["RigISO7816", "RigPOSIX", "RigYAML"]),
  module("RigAntenna", at: "Protocols/Antenna", uses: ["RigPOSIX"]),
  module("RigWire", at: "Protocols/Wire", uses: ["RigBytes", "RigISO7816", "RigPOSIX", "RigYAML"]),
  module("RigConfig", at: "Protocols/Config", uses: ["RigAntenna", "RigSQLite", "RigSettings", "RigWire"]),
  module("RigScript", at: "Protocols/Script", uses: ["RigSettings"]),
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
  module("RigProbeApplet", at: "Applets/Probe", uses: ["AppletKit"]),
  module("RigEchoApplet", at: "Applets/Echo", uses: ["AppletKit"]),
  .target(
    name: "RigBuiltinApplets",
    dependencies: [
      "RigConfig", "RigEchoApplet", "RigProbeApplet", "RigNDEFApplet", "RigEMVApplet", "RigFIDOApplet", "RigOATHApplet",
      "RigPIVApplet",
      "RigSecurityDomainApplet", "RigManagementApplet", "RigScriptApplet",
    ], path: "Sources/Applets/Builtin", resources: [.embedInCode("rig.yaml")], swiftSettings: strict),
]

let transport = module("RigTransport", at: "Transport", uses: ["RigConfig", "RigWire", "RigZeroMQ"])

let pipeline: [Target] = [
  module("RigAntennas", at: "Pipeline/Antennas", uses: ["RigAntenna", "RigISO7816", "RigLibNFC", "RigZeroMQ"]),
  module("RigCommandLine", at: "Pipeline/CommandLine", uses: ["RigOptions", "RigSettings", "RigWire"]),
  module("RigService", at: "Pipeline/Service", uses: ["RigBuiltinApplets", "RigCommandLine", "RigTransport"]),
  module("RigFrontend", at: "Pipeline/Frontend", uses: ["RigAntennas", "RigService"]),
  module("RigRouter", at: "Pipeline/Router", uses: ["RigService"]),
  module("RigWorkerHost", at: "Pipeline/WorkerHost", uses: ["AppletKit", "RigService"]),
  module("RigArbiter", at: "Pipeline/Arbiter", uses: ["RigService"]),
  module("AppletWorker", at: "Pipeline/AppletWorker", uses: ["RigWorkerHost"]),
  module("RigSupervisor", at: "Pipeline/Supervisor", uses: ["RigService"]),
]

let client: [Target] = [
  module("RigClient", at: "Client/RigClient", uses: ["RigAntenna", "RigTransport"]),
  module("RigLedger", at: "Client/Ledger", uses: ["RigEMV", "RigPOSIX", "RigSQLite"]),
  module("RigTokenService", at: "Client/TokenService", uses: ["RigBuiltinApplets", "RigClient", "RigLedger"]),
  module("RigAppLink", at: "Client/AppLink", uses: ["RigTransport"]),
  module("TapRigUI", at: "Client/UI", uses: ["RigAppLink"]),
  module("SecureElementCredential", at: "Client/SecureElementCredential", uses: ["RigCrypto", "TapRigUI"]),
  module("CoreNFC", at: "Client/CoreNFC", uses: ["RigClient", "RigNDEF", "TapRigUI"]),
  module("TapRigCommandQueue", at: "Client/CommandQueue", uses: ["CoreNFC", "RigPCSC"]),
  module("PassKit", at: "Client/PassKit", uses: ["RigTokenService", "TapRigUI"]),
  // It names the executables so that a user's `swift test` builds them.
  module(
    "TapRigTesting", at: "Client/Testing",
    uses: [
      "RigAppLink", "RigClient", "RigTokenService", "taprig", "taprig-frontend", "taprig-router", "taprig-worker",
      "taprig-arbiter",
    ]),
]

let examples: [Target] = [
  .executableTarget(
    name: "taprig-issuer-app", dependencies: ["PassKit"], path: "Sources/Examples/Issuer/Sources", swiftSettings: strict
  ),
  .executableTarget(
    name: "taprig-echo-app", dependencies: ["CoreNFC"], path: "Sources/Examples/EchoApp/Sources", swiftSettings: strict),
  .executableTarget(
    name: "taprig-key-reader", dependencies: ["TapRigCommandQueue"], path: "Sources/Examples/KeyReader/Sources",
    swiftSettings: strict),
]

let lab: [Target] = [
  module("RigSoftPN532", at: "Lab/SoftPN532", uses: ["RigISO7816", "RigZeroMQ"]),
  module("RigReaders", at: "Lab/Readers", uses: ["RigAntenna", "RigLibNFC", "RigPCSC"]),
  module("RigIssuer", at: "Lab/Issuer", uses: ["RigHTTP", "RigLedger"]),
  module("RigTerminal", at: "Lab/Terminal", uses: ["RigAntenna", "RigEMV"]),
  module("RigLoad", at: "Lab/Load", uses: ["RigClient", "RigHTTP", "RigMessagePack", "RigNDEF", "RigScript"]),
  module("RigTrace", at: "Lab/Trace", uses: ["RigClient", "RigEMV"]),
  module("RigScenario", at: "Lab/Scenario", uses: ["RigScript", "RigTrace"]),
  .target(
    name: "RigDashboard", dependencies: ["RigHTTP", "RigTrace"], path: "Sources/Lab/Dashboard",
    resources: ["html", "css", "js"].map { .embedInCode("dashboard.\($0)") }, swiftSettings: strict),
  module("RigConformance", at: "Lab/Conformance", uses: ["RigClient"]),
  module(
    "RigCommands", at: "Lab/Commands",
    uses: [
      "RigClient", "RigConformance", "RigDashboard", "RigScenario", "RigTokenService", "RigFrontend", "RigIssuer",
      "RigLoad", "RigReaders",
      "RigSoftPN532",
      "RigSupervisor", "RigTerminal",
    ]),
]

let executables: [Target] = [
  executable("taprig", at: "taprig", uses: ["RigCommands"]),
  executable("taprig-frontend", at: "Frontend", uses: ["RigFrontend"]),
  executable("taprig-router", at: "Router", uses: ["RigRouter"]),
  executable("taprig-worker", at: "Worker", uses: ["RigWorkerHost"]),
  executable("taprig-arbiter", at: "Arbiter", uses: ["RigArbiter"]),
]

let testSuites: [Target] = [
  tests("Antennas", of: ["RigAntennas", "RigReaders", "RigSoftPN532"]),
  tests("Protocols", of: ["RigBuiltinApplets", "RigSQLite", "RigWire"]),
  tests("Pipeline", of: ["RigArbiter", "RigFrontend", "RigRouter", "RigSupervisor", "RigWorkerHost"]),
  tests("AppletKit", of: ["AppletWorker"]),
  tests("Load", of: ["RigLoad"]),
  .executableTarget(
    name: "taprig-racer", dependencies: ["CoreNFC", "SecureElementCredential"], path: "Tests/Racer",
    swiftSettings: strict),
  .target(
    name: "RigSimulation", dependencies: ["RigArbiter", "RigBytes", "RigFrontend", "RigRouter", "RigWorkerHost"],
    path: "Tests/Simulation/Model", swiftSettings: strict),
  .executableTarget(
    name: "taprig-simulate", dependencies: ["RigSimulation"], path: "Tests/Simulation/Runner", swiftSettings: strict),
  .target(
    name: "AppletTestSupport", dependencies: ["AppletKit", "RigBytes"], path: "Tests/AppletSupport",
    swiftSettings: strict),
  .target(
    name: "RigFuzzing",
    dependencies: ["AppletTestSupport", "RigFrontend", "RigRouter", "RigScript", "RigSoftPN532", "RigWorkerHost"],
    path: "Tests/Fuzz/Targets", swiftSettings: strict),
  .executableTarget(
    name: "taprig-fuzz", dependencies: ["RigFuzzing"], path: "Tests/Fuzz/Runner", swiftSettings: strict),
  .testTarget(name: "FuzzTests", dependencies: ["RigFuzzing"], path: "Tests/Fuzz/Tests", swiftSettings: strict),
  .target(name: "AppTestSupport", dependencies: ["TapRigTesting"], path: "Tests/AppSupport", swiftSettings: strict),
  tests("Apps", of: ["AppTestSupport", "CoreNFC", "SecureElementCredential"]),
  tests("Reading", of: ["AppTestSupport", "RigFrontend", "SecureElementCredential", "TapRigCommandQueue"]),
  tests("Wallet", of: ["AppTestSupport", "PassKit", "RigTokenService", "SecureElementCredential"]),
  tests("NDEF", of: ["RigNDEFApplet"]),
  tests("Payments", of: ["RigEMVApplet", "RigIssuer", "RigTerminal"]),
  tests(
    "KeyApplets",
    of: [
      "AppletTestSupport", "RigFIDOApplet", "RigOATHApplet", "RigPIVApplet", "RigSecurityDomainApplet",
      "RigManagementApplet",
      "RigScriptApplet",
    ]),
]

let package = Package(
  name: "TapRig",
  products: [.library(name: "AppletKit", targets: ["AppletKit", "AppletWorker"])]
    + ["CoreNFC", "PassKit", "SecureElementCredential", "TapRigCommandQueue", "TapRigTesting"].map {
      .library(name: $0, targets: [$0])
    }
    + executables.map { .executable(name: $0.name, targets: [$0.name]) },
  targets: Array(
    [system, protocols, applets, [transport], pipeline, client, lab, executables, examples, testSuites].joined())
)

// SwiftPM rebuilds a module only when one that it names changes. A module that uses a type from further down would keep
// the type's old layout, and crash, so each names all that it reaches.
let libraries = Dictionary(uniqueKeysWithValues: package.targets.filter { $0.type == .regular }.map { ($0.name, $0) })
@MainActor func directLibraries(of target: Target) -> Set<String> {
  Set(target.dependencies.compactMap { if case .byNameItem(let name, _) = $0 { libraries[name]?.name } else { nil } })
}
for target in package.targets {
  let direct = directLibraries(of: target)
  var (reached, newest) = (direct, direct)
  while !newest.isEmpty {
    newest = Set(newest.compactMap { libraries[$0] }.flatMap(directLibraries)).subtracting(reached)
    reached.formUnion(newest)
  }
  target.dependencies += reached.subtracting(direct).sorted().map { .byName(name: $0) }
}
