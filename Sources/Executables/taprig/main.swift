import RigCommands

taprig.main()
