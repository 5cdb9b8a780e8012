import Glibc

package enum Heap {
  /// Gives the kernel back the pages that are free, which the allocator would otherwise keep for good.
  package static func releaseFreePages() {
    // Swift's Glibc module leaves out malloc.h.
    guard let symbol = dlsym(nil, "malloc_trim") else { return }
    _ = unsafeBitCast(symbol, to: (@convention(c) (Int) -> Int32).self)(0)
  }
}
