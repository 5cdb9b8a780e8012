package enum ReaderRequest: Codable, Sendable { case invalidate }

package enum ReaderEvent: Codable, Sendable { case becameActive }
