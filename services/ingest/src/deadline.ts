/**
 * Settles as `work` does, or fails with `late()` after `ms`; the work itself goes on. This runs several times per
 * request, and `p-timeout` captures a stack each time.
 */
export function within<T>(ms: number, work: Promise<T>, late: () => Error): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(late()), ms);
    void work.then(resolve, reject).then(() => clearTimeout(timer));
  });
}
