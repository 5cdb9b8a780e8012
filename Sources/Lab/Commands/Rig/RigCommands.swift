let rigCommands: [Command] = [.up, .down, .status, .reload, .dashboard]
