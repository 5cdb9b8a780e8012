import RigBuiltinApplets
import RigCommandLine
import RigConfig
import RigService
import RigWorkerHost

@Sendable func number(_ arguments: Arguments, _ config: RigConfig) throws -> Int {
  try arguments.integer("number", in: 1...config.workerCount) ?? 1
}

Command.service(
  "worker", summary: "Run the built-in applets, and keep their stored state.",
  options: [Option("number", "N", help: "Which of the config's `worker_processes` this is (default: 1)"), .replace],
  name: { $1.workerNames[try number($0, $1) - 1] },
  start: { service, arguments in
    let shards = service.config.shards(ofWorker: try number(arguments, service.config))
    return try Worker(service, applets: AppletLibrary.builtIn.types, shards: shards)
  }
).main()
