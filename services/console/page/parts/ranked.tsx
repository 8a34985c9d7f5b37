import type { ComponentChildren } from 'preact';

interface Props {
  name: string;
  href?: string;
  value: ComponentChildren;
  /** A line or a meter under the name. */
  children: ComponentChildren;
}

/** One line of an `ol.ranking`. */
export function Ranked({ name, href, value, children }: Props) {
  const content = (
    <>
      <span class="name clip" title={name}>
        {name}
      </span>
      <span class="value">{value}</span>
      {children}
    </>
  );
  return <li>{href ? <a href={href}>{content}</a> : <div>{content}</div>}</li>;
}
