/// Stands in for UIKit's window. It leads to the app's scene and does nothing else.
@MainActor open class UIWindow: NSObject {
  public var windowScene: UIWindowScene? = .current
}

/// Stands in for UIKit's view. It is always in a window.
@MainActor open class UIView: NSObject {
  public private(set) lazy var window: UIWindow? = UIWindow()
}

/// Stands in for UIKit's view controller, with no layout and no children.
@MainActor open class UIViewController: NSObject {
  private var loadedView: UIView?

  public override init() {}

  /// The first use calls `viewDidLoad()`.
  open var view: UIView {
    if let loadedView { return loadedView }
    let view = UIView()
    loadedView = view
    viewDidLoad()
    return view
  }

  public func loadViewIfNeeded() { _ = view }

  open func viewDidLoad() {}
}
