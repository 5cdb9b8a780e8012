import RigConfig
import RigLoad
import RigTransport

func paymentLoadScript(in directory: RigDirectory, config: RigConfig) throws -> any LoadScript {
  throw CommandError.usage("the `pay` script is not available")
}
