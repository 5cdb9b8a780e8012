import Dispatch
import Glibc
import RigSimulation
import Synchronization

let usage = """
  usage: taprig-simulate FIRST_SEED COUNT [GUARANTEE]
  Runs the seeds on every core, and names the first one that breaches a guarantee, or the one given (G1 to G7).
  A single seed also prints each packet and fault.
  """

/// A trap in the product ends the process, so each thread keeps its seed where a signal handler can find it.
enum RunningSeed {
  private static let key = {
    var key = pthread_key_t()
    pthread_key_create(&key, nil)
    return key
  }()

  static func set(_ seed: UInt64) { pthread_setspecific(key, UnsafeRawPointer(bitPattern: UInt(seed))) }

  static func reportOnCrash() {
    for number in [SIGILL, SIGTRAP, SIGABRT, SIGSEGV] {
      signal(number) { _ in
        let line = "A process crashed in seed \(UInt(bitPattern: pthread_getspecific(Self.key)))\n"
        write(STDOUT_FILENO, line, line.utf8.count)
        _exit(1)
      }
    }
  }
}

func simulate(seeds: Range<UInt64>, seeking guarantee: Guarantee?) throws {
  let lab = try Lab()
  let state = Mutex((next: seeds.lowerBound, tally: Tally(), breach: Breach?.none))
  // Seeds are handed out in order and each is finished, so the breach that is named is the same on any machine.
  DispatchQueue.concurrentPerform(iterations: seeds.count) { _ in
    guard let seed = state.withLock({ $0.breach == nil ? exchange(&$0.next, with: $0.next + 1) : nil }) else { return }
    RunningSeed.set(seed)
    do throws(Breach) {
      let simulation = Simulation(lab, seed: seed)
      if seeds.count == 1 { simulation.trace = { print($0) } }
      let tally = try simulation.run(steps: 2000)
      state.withLock { $0.tally.add(tally) }
    } catch {
      guard error.guarantee == guarantee ?? error.guarantee else { return }
      state.withLock { if seed < $0.breach?.seed ?? .max { $0.breach = error } }
    }
  }
  let (_, tally, breach) = state.withLock { $0 }
  if let breach {
    print("\(breach)\nReplay it with: taprig-simulate \(breach.seed) 1")
    exit(1)
  }
  print("No breach of \(guarantee?.rawValue ?? "G1 to G7") in \(seeds.count) seeds")
  print("Fingerprint: \(String(tally.fingerprint, radix: 16))")
  for (event, count) in tally.events.sorted(by: { $0.key < $1.key }) { print("  \(count) \(event)") }
}

// Swift orders a Dictionary or Set afresh in each process, unless told otherwise before it starts.
if getenv("SWIFT_DETERMINISTIC_HASHING") == nil {
  setenv("SWIFT_DETERMINISTIC_HASHING", "1", 1)
  execv("/proc/self/exe", CommandLine.unsafeArgv)
  fatalError("cannot start again with a fixed hash order")
}

let arguments = CommandLine.arguments.dropFirst()
let numbers = arguments.prefix(2).compactMap { UInt32($0) }.map(UInt64.init)
let guarantee = arguments.last.flatMap { Guarantee(rawValue: $0.uppercased()) }
guard numbers.count == 2, arguments.count == (guarantee == nil ? 2 : 3) else {
  print(usage)
  exit(2)
}
// A single seed keeps Swift's own crash report, which has the backtrace.
if numbers[1] > 1 { RunningSeed.reportOnCrash() }
try simulate(seeds: numbers[0]..<numbers[0] + numbers[1], seeking: guarantee)
