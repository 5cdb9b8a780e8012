let phoneCommands: [Command] = [.user, .clock]
