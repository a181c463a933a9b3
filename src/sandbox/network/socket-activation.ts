import { existsSync, realpathSync } from "node:fs";

const PERL = "/usr/bin/perl";

/** Debian's git depends on Perl, which starts several times faster than Node. */
export function findPerl(isVisible: (path: string) => boolean): string | undefined {
  return existsSync(PERL) && isVisible(PERL) && isVisible(realpathSync(PERL)) ? PERL : undefined;
}

/**
 * Opens the bridge's ports, then executes the command. A forked process starts the bridge at the first connection, so a
 * command that never connects, like most checks, starts no Node. It loads no Perl module, because some systems package
 * them separately. The numbers 2 and 1 are Linux's AF_INET and SOCK_STREAM.
 *
 * Its arguments are Node, the bridge's source, the ports, and the command. A port is `NUMBER:NEEDED`.
 */
export const SOCKET_ACTIVATOR = String.raw`
  my ($node, $bridge, $ports, @command) = @ARGV;
  my %env = map { /^COPPICE_BRIDGE_(.+)/s ? ($1, $ENV{$_}) : () } keys %ENV;
  my ($watched, @sockets, @descriptors) = ("");
  $^F = 1023;
  for (split " ", $ports) {
    my ($port, $needed) = split /:/;
    my $socket;
    if (socket($socket, 2, 1, 0) && bind($socket, pack("S n C4 x8", 2, $port, 127, 0, 0, 1)) && listen($socket, 511)) {
      vec($watched, fileno($socket), 1) = 1;
      push @sockets, $socket;
      push @descriptors, fileno($socket);
    } else {
      die "The sandbox's bridge could not listen on loopback.\n" if $needed;
      push @descriptors, "none";
    }
  }
  # Fork twice, so that the command has no child that it did not start.
  my $child = fork() // die "The sandbox's bridge could not start: $!\n";
  if ($child == 0) {
    exit 0 if fork() // exit 1;
    $0 = "coppice-bridge";
    setpgrp(0, 0);
    open(STDIN, "<", "/dev/null");
    open(STDOUT, ">", "/dev/null");
    1 until select(my $ready = $watched, undef, undef, undef) > 0;
    $ENV{COPPICE_LISTEN_FDS} = "@descriptors";
    exec { $node } "coppice-bridge", "-e", $bridge;
    die "The sandbox's bridge could not start: $!\n";
  }
  waitpid($child, 0);
  die "The sandbox's bridge could not start.\n" if $?;
  close $_ for @sockets;
  %ENV = %env;
  exec { $command[0] } @command;
  die "Could not start $command[0]: $!\n";
`;
