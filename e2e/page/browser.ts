import { execFileSync } from 'node:child_process';
import { chromium, type Browser, type Page } from 'playwright-core';

/** Chromium would otherwise call its maker's servers. */
const QUIET = [
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--disable-quic',
  '--no-first-run',
];

export const launchChromium = (): Promise<Browser> =>
  chromium.launch({ executablePath: execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim(), args: QUIET });

export interface Tab {
  page: Page;
  /** Every address that the tab showed or asked for. */
  urls: string[];
  /** Uncaught errors, dialogs, and what the content security policy blocked. */
  faults: string[];
}

export async function openTab(browser: Browser, url: string): Promise<Tab> {
  const page = await browser.newPage({ colorScheme: 'light' });
  const tab: Tab = { page, urls: [], faults: [] };
  page.on('request', (request) => tab.urls.push(request.url()));
  page.on('framenavigated', (frame) => tab.urls.push(frame.url()));
  page.on('pageerror', (error) => tab.faults.push(error.message));
  page.on('dialog', (dialog) => void dialog.dismiss().finally(() => tab.faults.push(dialog.message())));
  page.on('console', (line) => /Content Security|Trusted/i.test(line.text()) && tab.faults.push(line.text()));
  await page.goto(url);
  return tab;
}

export async function signIn(page: Page, key: string): Promise<void> {
  await page.getByLabel('Read key or admin token').fill(key);
  await page.keyboard.press('Enter');
}
