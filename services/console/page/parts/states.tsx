import type { ComponentChildren } from 'preact';
import type { Pages, Remote } from '../data/hooks.js';
import { Icon } from './icon.js';

export const Empty = ({ title, children }: { title: string; children?: ComponentChildren }) => (
  <div class="state">
    <strong>{title}</strong>
    {children && <p>{children}</p>}
  </div>
);

/** Shows its children once the data is there, and until then that it is loading or why it failed. */
export function Loaded<Data>({
  remote,
  children,
}: {
  remote: Remote<Data>;
  children: (data: Data) => ComponentChildren;
}) {
  if (remote.data !== undefined) return <>{children(remote.data)}</>;
  if (remote.error === undefined) {
    return (
      <div class="loading" role="status" aria-label="Loading">
        <span />
        <span />
        <span />
      </div>
    );
  }
  return (
    <div class="state" role="alert">
      <strong class="bad">
        <Icon name="alert" /> This could not be loaded
      </strong>
      <p>{remote.error}</p>
      <button class="button" onClick={remote.retry}>
        Try again
      </button>
    </div>
  );
}

export function More({ more }: Pick<Pages<unknown>, 'more'>) {
  if (!more) return null;
  return (
    <div class="more">
      <button class="button" onClick={more.load}>
        {more.isLoading ? 'Loading…' : 'Show more'}
      </button>
      {more.error && (
        <p class="bad" role="alert">
          {more.error}
        </p>
      )}
    </div>
  );
}
