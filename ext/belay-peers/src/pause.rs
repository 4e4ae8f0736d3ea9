use std::task::Poll;

/// Lets the polling thread do something else.
pub async fn pause(has_progressed: bool) {
    let mut has_yielded = false;
    std::future::poll_fn(|context| {
        if std::mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        if has_progressed {
            context.waker().wake_by_ref();
        }
        Poll::Pending
    })
    .await;
}
