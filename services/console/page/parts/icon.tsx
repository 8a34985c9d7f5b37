const PATHS = {
  refresh: 'M13.5 8a5.5 5.5 0 1 1-1.8-4.1L13.5 5.5M13.5 2.2v3.3h-3.3',
  sun: 'M8 5.2a2.8 2.8 0 1 0 0 5.6 2.8 2.8 0 0 0 0-5.6M8 1.5v1.2M8 13.3v1.2M1.5 8h1.2M13.3 8h1.2M3.4 3.4l.8.8M11.8 11.8l.8.8M3.4 12.6l.8-.8M11.8 4.2l.8-.8',
  moon: 'M13.5 9.5A5.7 5.7 0 0 1 6.5 2.5a5.7 5.7 0 1 0 7 7',
  leave: 'M6.5 2.5h-4v11h4M10.5 5l3 3-3 3M13.5 8H6',
  check: 'm3.5 8.5 3 3 6-7',
  cross: 'm4.5 4.5 7 7M11.5 4.5l-7 7',
  alert: 'M8 2.2 14.2 13H1.8zM8 6.5v3M8 11.2v.1',
  prompt: 'M2.5 3h11v8H7l-3 2.5V11H2.5z',
  call: 'M8 2c.5 3.5 2.5 5.5 6 6-3.5.5-5.5 2.5-6 6-.5-3.5-2.5-5.5-6-6 3.5-.5 5.5-2.5 6-6',
  command: 'm3 4.5 3.5 3.5L3 11.5M8.5 11.5H13',
  file: 'M4 2h5l3 3v9H4zM9 2v3h3',
  tool: 'M8 2l5.2 3v6L8 14l-5.2-3V5zM8 8v6M2.8 5 8 8l5.2-3',
  approval: 'M8 2l5 1.8V8c0 3-2.2 5-5 6-2.8-1-5-3-5-6V3.8z',
  subagent: 'M4 2v5a3 3 0 0 0 3 3h6M10.5 7.5 13 10l-2.5 2.5',
  dot: 'M8 6a2 2 0 1 0 0 4 2 2 0 0 0 0-4',
};

export type IconName = keyof typeof PATHS;

export const Icon = ({ name }: { name: IconName }) => (
  <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
    <path d={PATHS[name]} />
  </svg>
);

export const IconButton = ({ icon, label, onClick }: { icon: IconName; label: string; onClick: () => void }) => (
  <button class="icon-button" aria-label={label} title={label} onClick={onClick}>
    <Icon name={icon} />
  </button>
);
