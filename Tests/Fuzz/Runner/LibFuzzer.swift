import Glibc
import RigFuzzing
import RigPOSIX

#if LIBFUZZER
  private typealias Arguments = UnsafeMutablePointer<UnsafeMutablePointer<CChar>?>

  @_silgen_name("LLVMFuzzerRunDriver") private func runDriver(
    _ count: UnsafeMutablePointer<Int32>, _ arguments: UnsafeMutablePointer<Arguments>,
    _ test: @convention(c) (UnsafePointer<UInt8>?, Int) -> Int32
  ) -> Int32

  /// Set once, before the first input: a C callback can capture nothing.
  nonisolated(unsafe) private var chosen: FuzzTarget?

  /// libFuzzer does not link without a function of this name.
  @_cdecl("LLVMFuzzerTestOneInput") package func testOneInput(_ start: UnsafePointer<UInt8>?, _ count: Int) -> Int32 {
    do { _ = try chosen?.run(Array(UnsafeBufferPointer(start: start, count: count))) } catch {
      Console.printError("FINDING: \(error)")
      abort()  // libFuzzer then saves the input.
    }
    return 0
  }

  func fuzz(_ target: FuzzTarget, arguments: [String]) -> Never {
    chosen = target
    let words = ([CommandLine.arguments[0]] + arguments).map { strdup($0) }
    var (count, vector) = (Int32(words.count), Arguments.allocate(capacity: words.count + 1))
    vector.initialize(from: words + [nil], count: words.count + 1)
    exit(runDriver(&count, &vector, testOneInput))
  }
#else
  func fuzz(_ target: FuzzTarget, arguments: [String]) -> Never {
    fail("this build has no libFuzzer; use Scripts/fuzz", status: 2)
  }
#endif
