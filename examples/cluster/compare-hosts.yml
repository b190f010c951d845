# Take a snapshot on each host, and say how the odd hosts differ. The hosts need Python 3.10 or later, and nothing else.
#
#   ansible-playbook -i inventory compare-hosts.yml -e pyz=$PWD/mkldoctor.pyz -e checked=/opt/env
#
# A snapshot records the variables that it is started with, and Ansible reads no profile. Give the job's as `variables`.

- name: Compare the hosts
  hosts: all
  gather_facts: false
  tasks:
    - name: Make a folder for the snapshots
      ansible.builtin.tempfile: { state: directory, prefix: mkldoctor-snapshots- }
      register: snapshots
      delegate_to: localhost
      run_once: true

    - name: Leave an empty file for each host, so that diff names those that fail
      ansible.builtin.file: { path: "{{ snapshots.path }}/{{ inventory_hostname }}.json", state: touch }
      delegate_to: localhost

    - name: Take and fetch a snapshot
      block:
        - name: Make a scratch folder
          ansible.builtin.tempfile: { state: directory }
          register: scratch

        - name: Copy mkldoctor
          ansible.builtin.copy: { src: "{{ pyz }}", dest: "{{ scratch.path }}/mkldoctor.pyz", mode: "700" }

        - name: Take the snapshot
          ansible.builtin.command:
            argv: [python3, mkldoctor.pyz, snapshot, --python, "{{ checked }}", -o, snapshot.json]
            chdir: "{{ scratch.path }}"
          environment: "{{ variables | default({}) }}"

        - name: Fetch it
          ansible.builtin.fetch:
            src: "{{ scratch.path }}/snapshot.json"
            dest: "{{ snapshots.path }}/{{ inventory_hostname }}.json"
            flat: true
      always:
        - name: Remove the scratch folder
          ansible.builtin.file: { path: "{{ scratch.path }}", state: absent }
          when: scratch.path is defined

    - name: Compare the snapshots
      ansible.builtin.command:
        argv: [python3, "{{ pyz }}", diff, "{{ snapshots.path }}"]
      register: compared
      failed_when: false
      changed_when: false
      delegate_to: localhost
      run_once: true

    - name: Show the report
      ansible.builtin.debug: { var: compared.stdout_lines }
      run_once: true

    - name: Fail if diff did
      ansible.builtin.fail: { msg: "mkldoctor diff ended with status {{ compared.rc }}" }
      when: compared.rc != 0
      run_once: true
