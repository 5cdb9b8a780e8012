let setupCommands: [Command] = [.initialize, .check, .doctor]
