let phoneCommands: [Command] = [.exec, .user, .clock, .inject, .transcript, .ledger] + walletCommands
