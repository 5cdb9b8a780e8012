extension UIViewController {
  /// Loads the other controller's view, which is what starts a system sheet's work.
  public func present(_ controller: UIViewController, animated: Bool, completion: (() -> Void)? = nil) {
    controller.loadViewIfNeeded()
    completion?()
  }

  /// Nothing is drawn, so this only calls `completion`.
  public func dismiss(animated: Bool, completion: (() -> Void)? = nil) { completion?() }
}
