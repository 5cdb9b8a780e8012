package enum PassRequest: Codable, Sendable { case passes }

package enum PassEvent: Codable, Sendable { case changed }

package enum WalletOrder: Codable, Sendable { case list }
